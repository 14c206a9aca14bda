/** Apart from its schema, since steps that use this have no need to load zod. */
import type { Input, Sample, Table } from "./input-schema";
import type { Job } from "./schema";

export type { HubFile, Input, Output, Table } from "./input-schema";

export type FileInput = Exclude<Input, Table>;

/** Fills an empty folder with a sample, the same on every call. */
export type SampleWriter = (dir: string) => Promise<void>;

export function isSample(input: Input): input is Sample {
  return typeof input !== "string" && "sample" in input;
}

export function isTable(place: Input): place is Table {
  return typeof place !== "string" && "table" in place;
}

/** The inputs that are not tables. */
export function fileInputs({ inputs }: Pick<Job, "inputs">): Record<string, FileInput> {
  return Object.fromEntries(Object.entries(inputs).flatMap(([name, each]) => (isTable(each) ? [] : [[name, each]])));
}

/** The tables among a job's inputs or outputs, each with its name there. */
export function tablesIn(places: Readonly<Record<string, Input>>): [string, Table][] {
  return Object.entries(places).flatMap(([name, each]) => (isTable(each) ? [[name, each]] : []));
}

export function usesTables({ inputs, outputs }: Pick<Job, "inputs" | "outputs">): boolean {
  return tablesIn({ ...inputs, ...outputs }).length > 0;
}

/** Whether Spark reads the input where it is, as opposed to from this machine or an uploaded copy. */
export function isRemote(input: Input): input is string {
  return typeof input === "string" && /^(bucket:|[a-z][a-z\d]*:\/\/)/.test(input);
}

/** For each local input that may have been meant as a model on Hugging Face, what to say if it does not exist. */
export function hubHints({ inputs, fileParams }: Job): Record<string, string> {
  const bare = Object.entries(inputs).filter(
    ([name, input]) => fileParams[name]?.hubFile && /^\w[\w.-]*\/[\w.-]+$/.test(String(input)),
  );
  return Object.fromEntries(bare.map(([name, input]) => [name, `; for a model on Hugging Face, give hf://${input}`]));
}

export function sampleNames(inputs: Readonly<Record<string, Input>>): string[] {
  return Object.entries(inputs).flatMap(([name, input]) => (isSample(input) ? [name] : []));
}
