import type { JobPlan, NodeGroupPlan, PodPlan, Quota, Quote, Vcpus } from "../../model/sizing";
import { table } from "../format";
import type { PlanReport } from "./report";

type Row = (string | number)[];

export function planText(report: PlanReport): string {
  return [
    `Profile ${report.profile}, ${report.region}, ${report.architecture}`,
    ...report.jobs.map(jobText),
    ...Object.entries(report.environments).map(
      ([name, { profile, jobs }]) =>
        `Environment ${name}, profile ${profile}\n${table([
          ["Job", "Type", "Nodes", "$/hour"],
          ...jobs.map((job) => [job.name, job.instanceType, job.nodes, job.usdPerHour.toFixed(2)]),
        ])}`,
    ),
    ...(report.joins ? [] : [groupsText(report)]),
    limitsText(report),
    idleText(report),
    report.notes.join("\n"),
  ].join("\n\n");
}

function groupsText({ groups, environments, teams, concurrentPreviews }: PlanReport): string {
  const others = [
    ...Object.keys(environments),
    ...(concurrentPreviews ? [count(concurrentPreviews, "preview")] : []),
    ...Object.keys(teams).map((team) => `the team ${team}`),
  ];
  const room = others.length > 0 ? `, with room for ${new Intl.ListFormat("en-GB").format(others)}` : "";
  const rows = [["Group", "Types", "Nodes", "Scratch per node"], ...groups.map(groupRow)];
  return `Node groups, which scale from zero${room}\n${table(rows)}`;
}

function limitsText(report: PlanReport): string {
  const quota = ({ cpu, memory, pods }: Quota): string => `${cpu} CPU, ${memory} memory, ${pods} pods`;
  const whole = ({ cpu, memoryGiB }: PlanReport["totalQuota"]): string => `${cpu} CPU, ${memoryGiB}Gi memory`;
  return `Limits\n${table([
    ["Namespace quota", quota(report.quota)],
    ...Object.entries(report.environments).map(([name, env]) => [`Quota of ${name}`, quota(env.quota)]),
    ...Object.entries(report.teams).map(([name, each]) => [`Quota of the team ${name}`, whole(each)]),
    ...(report.joins ? [[`To ask of ${report.joins}, with previews`, whole(report.totalQuota)]] : []),
    ["vCPUs at the jobs' peak", vcpus(report.vcpus)],
    ...(report.joins ? [] : [["vCPUs at the maximums", vcpus(report.maxVcpus)]]),
  ])}`;
}

function idleText({ idle, system }: PlanReport): string {
  const parts = Object.entries({
    "EKS control plane": idle.controlPlane,
    "KMS key for secrets": idle.secretsKey,
    [`${system.count} × ${system.instanceType}`]: idle.systemNodes,
    "Their disks": idle.systemDisks,
    "NAT gateway": idle.natGateway,
    "CloudWatch dashboard, metrics and alarm": idle.cloudWatch,
  }).flatMap(([part, usd]) => (usd > 0 ? [[part, `$${usd.toFixed(2)}`.padStart(8)]] : []));
  return [`Idle cost: $${idle.total.toFixed(2)} per month`, ...(parts.length > 0 ? [table(parts)] : [])].join("\n");
}

function jobText(job: JobPlan): string {
  const { executors, unused, spotNodes } = job;
  const pods = `driver ${podSize(job.driver)}; ${count(executors.count, "executor")} of ${podSize(executors)}`;
  const row = (label: string, quote: Quote): Row => [
    label,
    quote.instanceType,
    quote.podsPerNode,
    quote === job && spotNodes ? `${quote.nodes} (${spotNodes} Spot)` : quote.nodes,
    `${quote.usdPerHour.toFixed(2)}${difference(quote.usdPerHour, job.usdPerHour)}`,
  ];
  return `${job.name}: ${pods}\n${table([
    ["", "Type", "Pods per node", "Nodes", "$/hour", "Unused"],
    [...row("Planned", job), `${round(unused.cpu)} CPU, ${gib(unused.memoryMiB)}`],
    job.x86 ? row("On x86", job.x86) : ["On x86", "none fits"],
    row("Cheapest", job.cheapest),
  ])}`;
}

function groupRow({ name, instanceTypes, maxNodes, scratchGiB, localNvme }: NodeGroupPlan): Row {
  return [name, instanceTypes.join(", "), `0 to ${maxNodes}`, `${scratchGiB} GiB on ${localNvme ? "NVMe" : "EBS"}`];
}

function podSize({ cpu, memoryMiB }: PodPlan): string {
  return `${cpu} CPU, ${gib(memoryMiB)}`;
}

function difference(price: number, planned: number): string {
  const percent = Math.round((price / planned - 1) * 100);
  return percent ? ` (${percent > 0 ? "+" : ""}${percent}%)` : "";
}

function vcpus({ onDemand, spot }: Vcpus): string {
  return `${onDemand} on demand${spot ? `, ${spot} Spot` : ""}`;
}

function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

function gib(mebibytes: number): string {
  return `${round(mebibytes / 1024)} GiB`;
}

function round(value: number): number {
  return Math.round(value * 10) / 10;
}
