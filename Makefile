# Gradle owns the build. GRADLE_ARGS, TEST_ARGS, BENCH_ARGS and EXAMPLE are passed on to it.
# `set -f` keeps the shell from expanding a pattern such as TEST_ARGS='--tests *Batch*'.
GRADLE = set -f; scripts/gradle --warn $(GRADLE_ARGS)
JDKS = 11 17 21 25
# Beyond the contract tests, the suite uses NVRTC and JCuda, which are x86-64 libraries here.
ARM_TESTS = $(or $(TEST_ARGS),--tests com.ibm.cuda.contract.*)

.PHONY: jar run test lint suite test-foreign test-no-queue test-jdks test-arm consumers spark bench gpu-bundle install release kernels format clean

jar:           ; @$(GRADLE) jar emulator
run:           ; @$(GRADLE) run -Pexample='$(EXAMPLE)'
test:          ; @$(GRADLE) --continue check
lint:          ; @$(GRADLE) --continue lint
suite:         ; @$(GRADLE) test $(TEST_ARGS)
test-foreign:  ; @$(GRADLE) -Pforeign testForeign $(TEST_ARGS)
test-no-queue: ; @$(GRADLE) testWithoutQueue $(TEST_ARGS)
test-jdks:     ; @status=0; for jdk in $(JDKS); do $(GRADLE) -PtestJdk=$$jdk test $(TEST_ARGS) || status=1; done; exit $$status
test-arm:      ; @$(GRADLE) -Prelease testOnArm $(ARM_TESTS)
consumers:     ; @tests/consumers/run
spark:         ; @$(GRADLE) spark
bench:         ; @$(GRADLE) bench -PbenchArgs='$(BENCH_ARGS)'
gpu-bundle:    ; @$(GRADLE) -Pforeign gpuBundle
install:       ; @$(GRADLE) publishToMavenLocal
release:       ; @$(GRADLE) -Prelease release
kernels:       ; @$(GRADLE) kernels
format:        ; @$(GRADLE) format
clean:         ; @$(GRADLE) clean
