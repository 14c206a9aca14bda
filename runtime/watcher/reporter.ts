import { setTimeout as sleep } from "node:timers/promises";
import { DeleteObjectCommand, PutObjectCommand, type S3Client } from "@aws-sdk/client-s3";
import { PublishCommand, SNSClient } from "@aws-sdk/client-sns";
import { type Environment, environmentNamed, variableFor } from "../../model/environment";
import { type LastCost, lastCostKey, secondsOf } from "../../model/measurement";
import type { PastRun } from "../../model/records";
import { routeOf } from "../../model/tenants";
import { clientSettings } from "../clients/aws";
import { s3Client } from "../clients/s3";
import { pastRunIds, pastRunKeys, readPastRun } from "../runs/past-runs";
import { endingText, isAbnormal } from "../runs/pod-ending";
import { putRunMetrics } from "./heartbeat";
import type { WatcherSettings } from "./settings";

/** How many of a job's runs keep their record and log. */
const KEPT_RUNS = 200;

const RETRY_MS = 10_000;

/** How long an alert waits for the log that it points to. */
const LOG_FIRST_MS = 30_000;

/** A preview may be gone for good, with its bucket. */
const PREVIEW_TRIES = 3;

/** SNS takes 256 kB, and a cause may quote lines of any length from a log. */
const CAUSE_CHARACTERS = 8000;
const PODS_SHOWN = 10;

const HEADLINES: Record<Exclude<PastRun["state"], "COMPLETED">, string> = {
  FAILED: "failed",
  OVERDUE: "was stopped at its deadline",
  MISSED: "missed a run",
  DELETED: "had a run deleted",
  REFUSED: "has a refused schedule",
};

export interface EndedRun {
  readonly namespace: string;
  readonly job: string;
  /** As the job's settings name it. */
  readonly bucket: string;
  readonly pipeline?: PastRun["pipeline"];
  readonly id: string;
  /** Whether an earlier watcher could have dealt with it. */
  readonly mayBeKnown: boolean;
  /** `isExpected` is an ending that calls for no alert of its own. */
  describe(prices: WatcherSettings["prices"]): Promise<{ run: PastRun; log?: Buffer; isExpected?: boolean }>;
}

/** Where the reports of one namespace go. */
interface Destination {
  readonly project: string;
  /** Absent for a namespace of a team's own stack, which the commands cannot find. */
  readonly env?: Environment;
  /** Absent where a run's own settings may name it. */
  readonly bucket?: string;
  readonly topic?: string;
}

/** Where a job's records are. */
interface Archive {
  readonly bucket: string;
  readonly folder: string;
  readonly keepsLogs: boolean;
}

/** Takes each ended run to its bucket and, if it went wrong, to the topic. Neither's outage holds up the other. */
export class RunReporter {
  private readonly s3: S3Client;
  private readonly sns: SNSClient;
  private retrying = 0;

  constructor(
    private readonly settings: WatcherSettings,
    private readonly complain: (error: unknown) => void,
  ) {
    this.s3 = s3Client({ region: settings.region });
    this.sns = new SNSClient(clientSettings({ region: settings.region }));
  }

  /** Whether a report has failed to arrive and is being tried again. */
  get isStuck(): boolean {
    return this.retrying > 0;
  }

  /** None for a namespace that is not this watcher's to look after. */
  destinationOf(namespace: string): Destination | undefined {
    const { name: project, topic } = this.settings;
    const route = routeOf(this.settings, namespace);
    if (route !== "trusted") return route === "ignored" ? undefined : route;
    const main = environmentNamed("main");
    return { project, topic, env: namespace === main.namespace ? main : undefined };
  }

  /** Whether trouble there is for the cluster's owner to be alarmed about, which another team's or a preview's is not. */
  isOwn(namespace: string): boolean {
    const to = this.destinationOf(namespace);
    return to?.project === this.settings.name && !to.env?.isPreview;
  }

  /** Returns when the report has arrived. Only a preview's is ever given up. */
  async report(ended: EndedRun): Promise<void> {
    const { namespace, id, mayBeKnown, pipeline, describe } = ended;
    const { prices, region } = this.settings;
    const to = this.destinationOf(namespace);
    if (!to) return;
    const { project, topic } = to;
    const persist = <T>(act: () => Promise<T>): Promise<T> => this.persist(act, namespace);
    const inArchive = <T>(act: (archive: Archive) => Promise<T>): Promise<T | undefined> =>
      persist(() =>
        this.firstOf(archives, act).catch((error) => {
          // The environment has been destroyed.
          if (!(to.bucket && error.name === "NoSuchBucket")) throw error;
          return undefined;
        }),
      );
    const archives = this.archivesOf(ended, to);
    const known = mayBeKnown ? await inArchive((each) => this.find(each, id)) : undefined;
    if (known === "expired" || (known && known.alert !== "due")) return;

    const { run: described, log, isExpected } = known ? { run: known } : await persist(() => describe(prices));
    const run: PastRun = { pipeline, ...described };
    const { state } = run;
    const isBad = !isExpected && state !== "COMPLETED";
    if (topic && !known) putRunMetrics({ region }, project, namespace, run, isBad).catch(this.complain);
    const save = (alert: PastRun["alert"], log?: Buffer): Promise<Archive | undefined> =>
      inArchive((each) => this.save(each, { ...run, alert }, log));
    if (!topic || !isBad) return void (await save(undefined, log));
    const saved = save("due", log);
    const archive = await Promise.race([saved, sleep(LOG_FIRST_MS, archives[0], { ref: false })]);
    const Subject = `${project}: job ${run.job} ${HEADLINES[state]}`;
    const Message = this.messageOf(run, HEADLINES[state], namespace, to, archive);
    await persist(() => this.sns.send(new PublishCommand({ TopicArn: topic, Subject, Message })));
    await saved;
    await save("sent");
  }

  /**
   * The bucket follows from the namespace wherever a pull request or another team decides what the objects say. Where
   * an own stack's bucket is closed to the watcher, main's takes the record, or each restart would repeat the alert.
   */
  private archivesOf({ namespace, job, bucket }: EndedRun, to: Destination): Archive[] {
    const { mainBucket } = this.settings;
    const own = { bucket: to.bucket ?? bucket, folder: job, keepsLogs: true };
    const spare = { bucket: mainBucket, folder: `${namespace}.${job}`, keepsLogs: false };
    return to.bucket || bucket === mainBucket ? [own] : [own, spare];
  }

  /** The first answer, passing over a bucket that is closed or gone while there is another. */
  private async firstOf<T>(archives: Archive[], act: (archive: Archive) => Promise<T>): Promise<T | undefined> {
    for (const archive of archives) {
      const answer = await act(archive).catch((error) => {
        const isClosed = error.$metadata?.httpStatusCode === 403 || error.name === "NoSuchBucket";
        if (!isClosed || archive === archives.at(-1)) throw error;
        this.complain(`Cannot keep the records of ${archive.folder} in ${archive.bucket}: ${error.name}`);
      });
      if (answer) return answer;
    }
    return undefined;
  }

  /** A run's record; or `expired` for a run older than all that are kept, which may still be in the cluster. */
  private async find({ bucket, folder }: Archive, id: string): Promise<PastRun | "expired" | undefined> {
    const ids = await pastRunIds(this.s3, bucket, folder);
    if (ids.includes(id)) return readPastRun(this.s3, bucket, folder, id);
    return id < (ids[KEPT_RUNS - 1] ?? "") ? "expired" : undefined;
  }

  /** Writes the record last, so that a listed run has its log. */
  private async save(archive: Archive, run: PastRun, log?: Buffer): Promise<Archive> {
    const { s3 } = this;
    const { bucket: Bucket, folder, keepsLogs } = archive;
    const keys = pastRunKeys(folder, run.id);
    if (keepsLogs && log?.length)
      await s3.send(new PutObjectCommand({ Bucket, Key: keys.log, Body: log, ContentType: "text/plain" }));
    if (run.state === "COMPLETED") {
      const cost: LastCost = { result: run.result, seconds: secondsOf(run), usd: run.measured?.usd ?? null };
      await s3.send(new PutObjectCommand({ Bucket, Key: lastCostKey(folder), Body: JSON.stringify(cost) }));
    }
    const Body = JSON.stringify(run, null, 2);
    await s3.send(new PutObjectCommand({ Bucket, Key: keys.record, Body, ContentType: "application/json" }));
    for (const old of (await pastRunIds(s3, Bucket, folder)).slice(KEPT_RUNS)) {
      const { log, record } = pastRunKeys(folder, old);
      for (const Key of [log, record]) await s3.send(new DeleteObjectCommand({ Bucket, Key }));
    }
    return archive;
  }

  private messageOf(run: PastRun, headline: string, namespace: string, to: Destination, archive?: Archive): string {
    const { job, id, state } = run;
    const { project, env } = to;
    const command = env && (env.isMain ? "sparkyard" : `SPARKYARD_ENV=${variableFor(env)} sparkyard`);
    const stopped = run.pipeline?.next ?? [];
    const date = stopped.length > 0 ? run.pipeline?.date : run.date;
    const repeat = `${command} rerun ${job} --date ${date}${stopped.length > 0 ? " --downstream" : ""}`;
    const when =
      state === "REFUSED" ? "" : ` It was ${state === "MISSED" ? "due" : "submitted"} at ${run.submittedAt}.`;
    const kept = archive?.keepsLogs ? `s3://${archive.bucket}/${pastRunKeys(job, id).log}` : "not kept";
    return [
      `Job ${job} ${headline} in ${project}, ${this.settings.region}${env?.isMain ? "" : `, namespace ${namespace}`}.${when}`,
      "",
      run.cause.slice(-CAUSE_CHARACTERS),
      ...run.pods.filter(isAbnormal).slice(0, PODS_SHOWN).map(endingText),
      "",
      ...(stopped.length > 0 ? [`The jobs after it were not run: ${stopped.join(", ")}`] : []),
      ...(state === "REFUSED" ? [] : [`Log: ${command ? `${command} logs ${job} --run ${id}` : kept}`]),
      ...(date && command ? [`To repeat it: ${repeat}`] : []),
    ].join("\n");
  }

  private async persist<T>(act: () => Promise<T>, namespace: string): Promise<T> {
    const counts = Number(this.isOwn(namespace));
    for (let tries = 1; ; tries += 1) {
      try {
        return await act();
      } catch (error) {
        if (this.destinationOf(namespace)?.env?.isPreview && tries >= PREVIEW_TRIES) throw error;
        this.complain(error);
        this.retrying += counts;
        await sleep(RETRY_MS, undefined, { ref: false });
        this.retrying -= counts;
      }
    }
  }
}
