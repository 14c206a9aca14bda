/** All that Terraform runs on the deploying machine. Each is loaded only when called, which keeps start-up short. */

/** A probe looks at the world during each plan and changes nothing. Its result is a record of strings. */
export const PROBES = {
  preflight: (): typeof import("./probes/preflight") => require("./probes/preflight"),
  image: (): typeof import("./probes/image") => require("./probes/image"),
  "image-platform": (): typeof import("./probes/image-platform") => require("./probes/image-platform"),
  watcher: (): typeof import("./probes/watcher") => require("./probes/watcher"),
  "scheduled-runs": (): typeof import("./probes/scheduled-runs") => require("./probes/scheduled-runs"),
  job: (): typeof import("./probes/job") => require("./probes/job"),
};

/** A step does work during an apply or a destroy. */
export const STEPS = {
  push: (): typeof import("./steps/push") => require("./steps/push"),
  addons: (): typeof import("./steps/addons") => require("./steps/addons"),
  "max-nodes": (): typeof import("./steps/max-nodes") => require("./steps/max-nodes"),
  "event-logs": (): typeof import("./steps/event-logs") => require("./steps/event-logs"),
  settle: (): typeof import("./steps/settle") => require("./steps/settle"),
  heartbeat: (): typeof import("./steps/heartbeat") => require("./steps/heartbeat"),
  "no-previews": (): typeof import("./steps/no-previews") => require("./steps/no-previews"),
  "drop-databases": (): typeof import("./steps/drop-databases") => require("./steps/drop-databases"),
  stage: (): typeof import("./steps/stage") => require("./steps/stage"),
  tidy: (): typeof import("./steps/tidy") => require("./steps/tidy"),
  wait: (): typeof import("./steps/wait") => require("./steps/wait"),
};

export type ProbeName = keyof typeof PROBES;
export type StepName = keyof typeof STEPS;

type ProbeOf<Name extends ProbeName> = ReturnType<(typeof PROBES)[Name]>["probe"];

export type ProbeRequest<Name extends ProbeName> = Parameters<ProbeOf<Name>>[0];
export type ProbeResult<Name extends ProbeName> = Awaited<ReturnType<ProbeOf<Name>>>;
export type StepRequest<Name extends StepName> = Parameters<ReturnType<(typeof STEPS)[Name]>["step"]>[0];
