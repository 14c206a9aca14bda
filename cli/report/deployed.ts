import { messageOf } from "../../model/errors";
import { inRunOrder } from "../../model/job/order";
import type { Deployed } from "../deployed";
import { findingsOf } from "../inspect/findings";
import { historyOf, recordedRuns } from "../inspect/history";
import { deployedRun } from "../inspect/read";
import type { ReportedJob } from ".";

const MOST_RUNS = 1000;

/** The environment's jobs with their runs. Findings take an event log, so only the named jobs get them. */
export function reportedJobs(deployed: Deployed, names: readonly string[]): Promise<ReportedJob[]> {
  return Promise.all(
    inRunOrder(deployed.jobs).map(async (job): Promise<ReportedJob> => {
      const { name, after, schedule } = job;
      const history = await historyOf(deployed, job, names.includes(name) ? MOST_RUNS : 1);
      const [last] = names.includes(name) ? await recordedRuns(deployed, job, 1) : [];
      const run =
        last &&
        (await deployedRun(deployed, job, last).catch((error) =>
          console.error(`${name}: no findings: ${messageOf(error)}`),
        ));
      const findings = run ? findingsOf(run) : [];
      return {
        name,
        after,
        schedule,
        history,
        checked: Object.keys(job.checks ?? {}),
        findings: run?.usage || findings.length > 0 ? findings : undefined,
      };
    }),
  );
}
