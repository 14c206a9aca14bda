export const SPARK_VERSION = "4.1.2";

/** Of Kubeflow's Spark operator and its chart. */
export const OPERATOR_VERSION = "2.5.2";

/** The minor version in the official Spark image. */
export const PYTHON_VERSION = "3.10";
