import type { V1Namespace } from "@kubernetes/client-node";
import { environmentNamed } from "../../model/environment";
import { COST_ANNOTATION } from "../../model/names";
import { planFleet } from "../../model/sizing";
import { type CostSummary, costSummary } from "../../model/sizing/cost";
import { type Deployed, openCluster } from "../deployed";
import { ABSENT, table } from "./markdown";

/** What main would cost with this config, beside what the config that it was last deployed from costs. */
export async function costOfMerging(preview: Deployed): Promise<string> {
  const kube = await openCluster(preview);
  const main = await kube.get<V1Namespace>(`/api/v1/namespaces/${environmentNamed("main", preview.config).namespace}`);
  const deployed = main?.metadata?.annotations?.[COST_ANNOTATION];
  return costChange(deployed && JSON.parse(deployed), costSummary(planFleet(preview.config)));
}

export function costChange(before: CostSummary | undefined, after: CostSummary): string {
  const byName = (cost?: CostSummary): Map<string, number> =>
    new Map(
      cost && [
        ["Idle cluster, per month", cost.idleUsdPerMonth],
        ...Object.entries(cost.usdPerHour).map(([job, usd]): [string, number] => [`${job}, per hour running`, usd]),
      ],
    );
  const [now, merged] = [byName(before), byName(after)];
  const rows = [...new Set([...merged.keys(), ...now.keys()])].map((name) => {
    const [a, b] = [now.get(name), merged.get(name)];
    return [name, dollars(a), dollars(b), before && a !== b ? dollars((b ?? 0) - (a ?? 0), "always") : ""];
  });
  const note = before ? "" : " Main's jobs are not deployed, so there is nothing to compare with.";
  return `${table(["US dollars", "main", "after merging", "Change"], rows)}\n\nEstimates from on-demand prices.${note}`;
}

/** With no dollar signs, between which GitHub would see a formula. */
function dollars(usd: number | undefined, signDisplay: "auto" | "always" = "auto"): string {
  return usd?.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2, signDisplay }) ?? ABSENT;
}
