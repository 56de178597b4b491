# Gradle owns the build. GRADLE_ARGS, TEST_ARGS, BENCH_ARGS and EXAMPLE are passed on to it.
GRADLE = scripts/gradle --warn $(GRADLE_ARGS) -PtestArgs='$(TEST_ARGS)' -PbenchArgs='$(BENCH_ARGS)' -Pexample='$(EXAMPLE)'

.PHONY: jar run test suite test-jdks test-arm consumers spark bench gpu-bundle install release kernels format clean

jar:        ; @$(GRADLE) jar emulator
run:        ; @$(GRADLE) run
test:       ; @$(GRADLE) --continue check
suite:      ; @$(GRADLE) suite
test-jdks:  ; @$(GRADLE) --continue suiteOnEveryJdk
test-arm:   ; @$(GRADLE) -Prelease suiteOnArm
consumers:  ; @tests/consumers/run
spark:      ; @$(GRADLE) spark
bench:      ; @$(GRADLE) bench
gpu-bundle: ; @$(GRADLE) gpuBundle
install:    ; @$(GRADLE) publishToMavenLocal
release:    ; @$(GRADLE) -Prelease release
kernels:    ; @$(GRADLE) kernels
format:     ; @$(GRADLE) format
clean:      ; @$(GRADLE) clean
