package com.ibm.cuda;

/** What {@code java -jar ferrocuda.jar} runs. */
final class Describe {
  private Describe() {}

  public static void main(String[] args) {
    System.out.println(Cuda.describe());
  }
}
