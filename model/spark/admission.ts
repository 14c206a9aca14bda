/** What a job's `sparkConf`, `overrides` or `schedule` can ask for that kubeflow/spark-operator 2.5.2 would not run. */

import { badProp, messageOf } from "../errors";
import { MANUAL } from "../job/pipeline";
import { type JobObject, ROLES, type SparkApplicationSpec } from "./application";
import { clashWithClockChange, isTimeZone, nextDue } from "./cron";

type Problem = [field: string, value: unknown, remedy: string];

const IN_THE_IMAGE = "put the file in the image and name it as local:///path, since the operator cannot read it";
const NO_PACKAGES = "add the jars to the image, since the operator and every driver would download them again";
const OUTSIDE_IMAGE = /(^|,)(?!\s*(,|$|local:))/;

const DENIED_CONF: readonly [key: RegExp, remedy: string, value?: RegExp][] = [
  [/^spark\.kubernetes\.authenticate\.(driver|executor)\.serviceAccountName$/, "set the pods' serviceAccount instead"],
  [/^spark\.kubernetes\.authenticate\.((driver|executor)\.)?oauthToken(File)?$/, "the operator signs in; remove it"],
  [/^spark\.((kubernetes\.driver\.)?master|kubernetes\.namespace)$/, "the operator sets it; remove it"],
  [/^spark\.kubernetes\.((driver|executor)\.)?container\.image$/, "set image instead"],
  [/^spark\.kubernetes\.(driver|executor)\.podTemplateFile$/, "the operator replaces it; set the pod's template"],
  [/^spark\.jars\.packages$/, NO_PACKAGES],
  [/^spark\.(jars|files|archives|submit\.pyFiles)$/, IN_THE_IMAGE, OUTSIDE_IMAGE],
  [/^spark\.(driver|executor)\.extraJavaOptions$/, "Spark refuses -Xmx; set the pod's memory instead", /-Xmx/],
];

/** One message for each reason why the operator would not run this. */
export function admissionProblems(app: JobObject): string[] {
  const problems =
    app.kind === "SparkApplication"
      ? [...specProblems(app.spec)]
      : [...scheduleProblems(app.spec), ...specProblems(app.spec.template)];
  return problems.map((problem) => badProp(app.metadata.name, ...problem).message);
}

function* specProblems(spec: SparkApplicationSpec): Generator<Problem> {
  const { driver, executor, deps = {}, sparkConf = {}, driverIngressOptions: ingresses = [] } = spec;
  for (const [key, value] of Object.entries(sparkConf)) {
    const remedy = DENIED_CONF.find(([denied, , only = /^/]) => denied.test(key) && only.test(value))?.[1];
    if (remedy) yield [`sparkConf["${key}"]`, key.endsWith("oauthToken") ? "(hidden)" : value, remedy];
  }
  for (const list of ["jars", "pyFiles", "files", "archives"] as const) {
    if (OUTSIDE_IMAGE.test(deps[list]?.join() ?? "")) yield [`deps.${list}`, deps[list], IN_THE_IMAGE];
  }
  if (deps.packages?.length) yield ["deps.packages", deps.packages, NO_PACKAGES];
  if (spec.mode === "client") yield ["mode", spec.mode, 'use "cluster", or the driver would run inside the operator'];
  if (Number.parseInt(spec.sparkVersion, 10) < 3) yield ["sparkVersion", spec.sparkVersion, "use 3.0.0 or later"];
  if (spec.nodeSelector && (driver.nodeSelector || executor.nodeSelector)) {
    yield ["nodeSelector", spec.nodeSelector, "set it on the application or on its pods, not on both"];
  }
  for (const field of ["servicePort", "ingressURLFormat"] as const) {
    const distinct = new Set(ingresses.map((ingress) => ingress[field]).filter(Boolean));
    if (distinct.size < ingresses.length) yield ["driverIngressOptions", ingresses, `give each its own ${field}`];
  }
  const counts = {
    ...Object.fromEntries(ROLES.map((role) => [`${role}.cores`, spec[role].cores])),
    "executor.instances": executor.instances,
    "restartPolicy.onFailureRetryInterval": spec.restartPolicy?.onFailureRetryInterval,
    "restartPolicy.onSubmissionFailureRetryInterval": spec.restartPolicy?.onSubmissionFailureRetryInterval,
  };
  for (const [field, count = 1] of Object.entries(counts)) {
    if (!Number.isInteger(count) || count < 1) yield [field, count, "use a whole number of at least 1"];
  }
}

function* scheduleProblems({
  schedule,
  timeZone = "UTC",
}: {
  schedule: string;
  timeZone?: string;
}): Generator<Problem> {
  if (!isTimeZone(timeZone)) yield ["timeZone", timeZone, 'name an IANA time zone, such as "Europe/Paris" or "UTC"'];
  if (schedule === MANUAL) return;
  try {
    nextDue({ schedule }, new Date());
    const day = isTimeZone(timeZone) && clashWithClockChange(schedule, timeZone, new Date());
    if (day)
      yield [
        "schedule",
        schedule,
        `the clocks in ${timeZone} change then on ${day}, so that run would be skipped or doubled; choose another hour, or UTC`,
      ];
  } catch (error) {
    yield ["schedule", schedule, messageOf(error)];
  }
}
