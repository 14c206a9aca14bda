import { ClusterRoleBindingV1 } from "@cdktf/provider-kubernetes/lib/cluster-role-binding-v1";
import { ClusterRoleV1 } from "@cdktf/provider-kubernetes/lib/cluster-role-v1";
import { Manifest } from "@cdktf/provider-kubernetes/lib/manifest";
import { Construct } from "constructs";
import { ENVIRONMENT_LABEL, TEAM_LABEL } from "../../model/environment";
import { WATCHER } from "../../model/names";
import type { DeployScope } from "../../model/tenants";
import { POD_SECURITY_LABEL, START_PIPELINES } from "../spark/namespace";
import { DRIVER_RULE, RBAC, SECRETS_RULE } from "../spark/service-account";
import { SPARK_API_GROUPS } from "./cluster-role";

const READ = ["get", "list"];
const MANAGE = [...READ, "create", "update", "patch", "delete"];

/** What it takes to set a namespace up. Admission never sees a read, so jobs, pods, logs and secrets are left out. */
const EVERYWHERE = [
  { apiGroups: [""], resources: ["namespaces", "serviceaccounts", "resourcequotas"], verbs: MANAGE },
  { apiGroups: ["networking.k8s.io"], resources: ["networkpolicies"], verbs: MANAGE },
  { apiGroups: [RBAC], resources: ["roles", "rolebindings"], verbs: MANAGE },
  { apiGroups: ["apiextensions.k8s.io"], resources: ["customresourcedefinitions"], verbs: READ },
];

/** Kubernetes lets nobody grant more than they hold, so this holds the rights of the driver and the watcher too. */
const AT_HOME = [
  DRIVER_RULE,
  SECRETS_RULE,
  ...START_PIPELINES,
  { apiGroups: [""], resources: ["pods/log", "events"], verbs: READ },
  { apiGroups: [""], resources: ["pods/portforward"], verbs: ["get", "create"] },
  {
    apiGroups: SPARK_API_GROUPS,
    resources: ["sparkapplications", "scheduledsparkapplications"],
    verbs: [...MANAGE, "watch"],
  },
  { apiGroups: SPARK_API_GROUPS, resources: ["sparkapplications/status"], verbs: ["patch"] },
  { apiGroups: [""], resources: ["events"], verbs: ["create"] },
];

export interface DeployerAccessProps {
  /** Names what it creates in the cluster. */
  readonly name: string;
  /** The ClusterRole that each namespace binds to its own group. */
  readonly memberRole: string;
  readonly scopes: readonly DeployScope[];
  readonly watcherNamespace: string;
  /** By team, the most that the quota of any of its namespaces may allow. */
  readonly quotas: Readonly<Record<string, { readonly cpu: number; readonly memoryGiB: number }>>;
}

/**
 * Lets each group deploy its own environments and change nothing else. RBAC cannot grant a namespace that does not
 * exist yet, so it grants everywhere, and an admission policy refuses what a group, or its service accounts, write elsewhere.
 */
export class DeployerAccess extends Construct {
  constructor(scope: Construct, id: string, props: DeployerAccessProps) {
    super(scope, id);
    const { name, memberRole, scopes, quotas } = props;
    const enforced = [this.enforce("", name, confinement(props))];
    if (Object.keys(quotas).length > 0) {
      const paramRef = { name: "sparkyard", parameterNotFoundAction: "Deny" };
      enforced.push(this.enforce("quota-", `${name}-quota`, quotaLimit(quotas), { paramRef }));
    }
    const metadata = { name };
    new ClusterRoleV1(this, "member", { metadata: { name: memberRole }, rule: AT_HOME });
    const bind = { apiGroups: [RBAC], resources: ["clusterroles"], resourceNames: [memberRole], verbs: ["bind"] };
    const deployer = new ClusterRoleV1(this, "deployer", { metadata, rule: [...EVERYWHERE, bind] });
    new ClusterRoleBindingV1(this, "deployers", {
      metadata,
      roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: deployer.metadata.name },
      subject: scopes.map(({ group }) => ({ apiGroup: RBAC, kind: "Group", name: group })),
      dependsOn: enforced,
    });
  }

  /** Adds an admission policy, and returns the binding that puts it in force. */
  private enforce(idPrefix: string, name: string, policy: object, binding: object = {}): Manifest {
    const add = (id: string, kind: string, spec: object, dependsOn: Manifest[] = []): Manifest =>
      new Manifest(this, idPrefix + id, {
        manifest: { apiVersion: "admissionregistration.k8s.io/v1", kind, metadata: { name }, spec },
        dependsOn,
      });
    const made = add("policy", "ValidatingAdmissionPolicy", { failurePolicy: "Fail", ...policy });
    const spec = { policyName: name, validationActions: ["Deny"], ...binding };
    return add("enforcement", "ValidatingAdmissionPolicyBinding", spec, [made]);
  }
}

/** Whether a CEL string is this name, or has this prefix. Names hold nothing that needs quoting. */
function matches(text: string, pattern: string): string {
  return pattern.endsWith("*") ? `${text}.startsWith('${pattern.slice(0, -1)}')` : `${text} == '${pattern}'`;
}

/** A CEL condition on each object of one kind that is created or changed. */
function written(resource: string, condition: string): string {
  return `request.resource.resource != '${resource}' || object == null || (${condition})`;
}

function label(key: string): string {
  return `object.metadata.?labels[?'${key}'].orValue('')`;
}

function confinement({ scopes, watcherNamespace }: DeployerAccessProps): object {
  const groups = "request.userInfo.?groups.orValue([])";
  const confined = scopes.flatMap(({ group, namespace }) => [group, `system:serviceaccounts:${namespace}`]);
  const ofHome = (field: keyof DeployScope): string =>
    `${scopes.map((scope) => `${matches("variables.home", scope.namespace)} ? '${scope[field] ?? ""}' : `).join("")}''`;
  const variables = {
    home: "request.resource.resource == 'namespaces' ? request.?name.orValue('') : request.?namespace.orValue('')",
    group: ofHome("group"),
    prefix: ofHome("prefix"),
    team: ofHome("team"),
  };
  const staysHome = (spec: string): string =>
    `${spec}.?sparkConf.orValue({}).all(key, key.trim() != 'spark.kubernetes.namespace')`;
  const validations = [
    {
      expression: `${groups}.exists(g, g == variables.group || g == 'system:serviceaccounts:' + variables.home)`,
      message: "this role may change only the namespaces of its own environments",
    },
    {
      // A privileged pod would own its node, and with it the pods of other environments.
      expression: written(
        "namespaces",
        `${label(POD_SECURITY_LABEL)} == 'restricted' && !('${POD_SECURITY_LABEL}-version' in object.metadata.labels)`,
      ),
      message: "the namespace must enforce the restricted Pod Security Standard",
    },
    {
      expression: written(
        "namespaces",
        `variables.prefix + ${label(ENVIRONMENT_LABEL)} == variables.home && ${label(TEAM_LABEL)} == variables.team`,
      ),
      message: `the namespace must carry its own id in ${ENVIRONMENT_LABEL}, and a team's its name in ${TEAM_LABEL}`,
    },
    {
      // Anyone else would hold the deployer's rights, free of this policy.
      expression: written(
        "rolebindings",
        "object.?subjects.orValue([]).all(s, s.kind == 'ServiceAccount' ? s.?namespace.orValue(variables.home) == variables.home || " +
          `(s.namespace == '${watcherNamespace}' && s.name == '${WATCHER.name}') : s.kind == 'Group' && s.name == variables.group)`,
      ),
      message: "an environment may grant rights only to its own service accounts",
    },
    {
      // An external IP can draw other pods' traffic.
      expression: written("services", "object.spec.type == 'ClusterIP' && !has(object.spec.externalIPs)"),
      message: "services must be of type ClusterIP, with no external IPs",
    },
    {
      // The operator would submit it with its own rights.
      expression: `(${written("sparkapplications", staysHome("object.spec"))}) && (${written("scheduledsparkapplications", staysHome("object.spec.template"))})`,
      message: "a job may not set spark.kubernetes.namespace",
    },
  ];
  return {
    matchConstraints: {
      resourceRules: [{ apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*/*"], scope: "*" }],
    },
    matchConditions: [
      {
        name: "previews",
        expression: `${groups}.exists(g, ${confined.map((each) => matches("g", each)).join(" || ")})`,
      },
    ],
    variables: Object.entries(variables).map(([name, expression]) => ({ name, expression })),
    validations: validations.map((validation) => ({ ...validation, reason: "Forbidden" })),
  };
}

/** A team writes its own ResourceQuota, so its pods start only while that exists and is within what it was admitted with. */
function quotaLimit(quotas: DeployerAccessProps["quotas"]): object {
  const atMost = (key: string, limit: string): string =>
    `quantity(string(dyn(params).spec.hard['requests.${key}'])).compareTo(quantity('${limit}')) <= 0`;
  return {
    paramKind: { apiVersion: "v1", kind: "ResourceQuota" },
    matchConstraints: {
      namespaceSelector: { matchExpressions: [{ key: TEAM_LABEL, operator: "In", values: Object.keys(quotas) }] },
      resourceRules: [
        { apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"], scope: "*" },
      ],
    },
    validations: Object.entries(quotas).map(([team, { cpu, memoryGiB }]) => ({
      expression:
        `namespaceObject.metadata.labels['${TEAM_LABEL}'] != '${team}' || !has(params.spec.scopes) && !has(params.spec.scopeSelector) && ` +
        `${atMost("cpu", String(cpu))} && ${atMost("memory", `${memoryGiB}Gi`)}`,
      message: `the namespace's quota must be within the ${cpu} CPUs and ${memoryGiB} GiB that ${team} is admitted with`,
      reason: "Forbidden",
    })),
  };
}
