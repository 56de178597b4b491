package com.ibm.cuda.extensions;

import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaStream;

/** The ways in which launches reach a stream. Each must give the same result. */
enum Route {
  PLAIN,
  BATCH,
  GRAPH;

  /** Has the body's launches run once on the stream. */
  @SuppressWarnings("try")
  void run(CudaStream stream, CudaGraph.Recording body) throws CudaException {
    if (this == PLAIN) {
      body.run();
    } else if (this == BATCH) {
      try (CudaBatch batch = stream.batch()) {
        body.run();
      }
    } else {
      try (CudaGraph graph = stream.record(body)) {
        graph.launch(stream);
      }
    }
    stream.synchronize();
  }
}
