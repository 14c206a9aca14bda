import { defineJob } from "../../model/job";
import { packagePath } from "../../runtime/util/paths";

export const DEFAULT_MODEL = {
  hub: "facebook/detr-resnet-50",
  file: "model.safetensors",
  revision: "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
  sha256: "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
};

/** Object detection in a folder of photos; see docs/jobs-detect.md. */
export const detect = defineJob({
  name: "detect",
  program: packagePath("jobs/detect/detect.py"),
  modules: [packagePath("jobs/lib/yard")],
  inputs: {
    input: { sample: packagePath("jobs/detect/sample.ts") },
    model: DEFAULT_MODEL,
  },
  fileParams: { model: { hubFile: "onnx/model.onnx" }, labels: {} },
  params: { threshold: 0.85, annotate: true },
  output: "detections",
  // Each executor core runs a Python worker, which holds a model session and one decoded photo outside the heap.
  driver: { memory: "1g", memoryOverhead: "1g" },
  executors: { count: 2, cores: 1, memory: "1g", memoryOverhead: "2g" },
  large: {
    driver: { memory: "6g" },
    executors: { count: 6, cores: 8, memory: "7g", memoryOverhead: "16g" },
  },
});
