import type { Config } from "../../model/config";
import { awsRefusals } from "../../model/config/refusals";
import { currentEnvironment } from "../../model/environment";
import { messageOf } from "../../model/errors";
import { type Fleet, planFleet } from "../../model/sizing";
import { awsAccess, clientSettings, identity } from "../../runtime/clients/aws";
import { s3Client } from "../../runtime/clients/s3";
import { loadConfig } from "../../runtime/deploy/config";
import { eksFindings } from "./eks";
import { type Finding, fail, ok, type Verdict, withTimeout } from "./finding";
import { joinedFindings } from "./joined";
import { lockFindings } from "./locks";
import { quotaFindings } from "./quota";
import { toolFindings } from "./tools";

/** Every check that can be made. Those after the config need a good one, and those after the credentials need them. */
export async function examine(): Promise<Finding[]> {
  const findings = await toolFindings();
  let config: Config;
  let fleet: Fleet;
  try {
    config = loadConfig();
    fleet = planFleet(config);
    currentEnvironment(config);
  } catch (error) {
    return [...findings, { check: "Config", ...fail(messageOf(error)) }];
  }
  findings.push({ check: "Config", ...configVerdict(config) });

  const aws = awsAccess(config);
  const signedIn = await identity(clientSettings(aws), withTimeout().abortSignal).then(
    ({ arn }) => ok(arn),
    (error) => fail(`${messageOf(error)}\nSign in to AWS, and see that your account has ${aws.region} enabled.`),
  );
  findings.push({ check: "Credentials", ...signedIn });
  if (signedIn.level === "fail") return findings;
  const ofCluster = config.cluster
    ? await joinedFindings(aws, config, fleet)
    : [...eksFindings(aws, config), ...quotaFindings(aws, fleet)];
  const inAws = [...ofCluster, ...lockFindings(s3Client(aws), config)];
  return [...findings, ...(await Promise.all(inAws))];
}

function configVerdict(config: Config): Verdict {
  const refusals = process.env.SPARKYARD_SANDBOX ? [] : awsRefusals(config, currentEnvironment(config));
  return refusals.length > 0
    ? fail(refusals.join("\n"))
    : ok(`Every job fits its nodes under profile ${config.profile}.`);
}
