import { DataAwsCallerIdentity } from "@cdktf/provider-aws/lib/data-aws-caller-identity";
import { DataAwsPartition } from "@cdktf/provider-aws/lib/data-aws-partition";
import { DataAwsRegion } from "@cdktf/provider-aws/lib/data-aws-region";
import type { AwsProvider } from "@cdktf/provider-aws/lib/provider";
import { TerraformStack } from "cdktf";
import { Construct } from "constructs";
import type { AwsAccess } from "../../runtime/clients/aws";

/** What a company demands of everything in a stack. Give the first two to the stack's AWS provider as well. */
export interface AccountRules {
  /**
   * The AWS account's id. Uploads, image pushes and waits refuse credentials for any other account.
   * @default any
   */
  readonly account?: string;

  /**
   * The ARN of a role to assume for uploads, image pushes, waits and Kubernetes tokens.
   * @default the one that the stack's AWS provider assumes, if any
   */
  readonly assumeRole?: string;

  /**
   * The ARN of the permissions boundary to put on every role.
   * @default none
   */
  readonly permissionsBoundary?: string;

  /**
   * The IAM path of every role and policy.
   * @default "/"
   */
  readonly rolePath?: string;
}

/** The provider's settings by which it can end up in another account than the environment's credentials. */
const CREDENTIALS = [
  "profile",
  "assumeRole",
  "assumeRoleWithWebIdentity",
  "accessKey",
  "sharedConfigFiles",
  "sharedCredentialsFiles",
] as const;

const rulesByStack = new WeakMap<TerraformStack, AccountRules>();

/**
 * Applies a company's rules to the IAM roles and deploy steps of a stack. Every value must be known at plan time.
 *
 * @example
 * new Account(stack, { permissionsBoundary: "arn:aws:iam::111122223333:policy/boundary", rolePath: "/data/" });
 */
export class Account extends Construct {
  static of(scope: Construct): Account {
    const stack = TerraformStack.of(scope);
    return (stack.node.tryFindChild("account") as Account | undefined) ?? new Account(stack);
  }

  readonly id: string;
  readonly callerArn: string;
  readonly partition: string;
  readonly dnsSuffix: string;
  readonly region: string;
  /** How steps reach the same account. Its values are final only at synth, so pass it on whole. */
  readonly access: AwsAccess;

  constructor(
    private readonly stack: TerraformStack,
    rules?: AccountRules,
  ) {
    // Other constructs may have needed the account before its rules were given.
    super(stack, stack.node.tryFindChild("account") ? "account-rules" : "account");
    if (rules) rulesByStack.set(stack, rules);
    const first = Account.of(stack);
    const facts = first === this ? this.lookUp() : first;
    this.id = facts.id;
    this.callerArn = facts.callerArn;
    this.partition = facts.partition;
    this.dnsSuffix = facts.dnsSuffix;
    this.region = facts.region;
    const current = (): Omit<AwsAccess, "region"> => this.credentials();
    this.access = {
      region: this.region,
      get account() {
        return current().account;
      },
      get assumeRole() {
        return current().assumeRole;
      },
      get awsProfile() {
        return current().awsProfile;
      },
    };
  }

  /** Final only at synth, like `access`. */
  get rules(): AccountRules {
    return rulesByStack.get(this.stack) ?? {};
  }

  /** The ARN of a role, policy or provider of this account. */
  iamArn(resource: string): string {
    return `arn:${this.partition}:iam::${this.id}:${resource}`;
  }

  /** The ARN of a regional resource of this account. */
  arn(service: string, resource: string): string {
    return `arn:${this.partition}:${service}:${this.region}:${this.id}:${resource}`;
  }

  private lookUp(): Pick<Account, "id" | "callerArn" | "partition" | "dnsSuffix" | "region"> {
    const { accountId: id, arn: callerArn } = new DataAwsCallerIdentity(this, "caller");
    const { partition, dnsSuffix } = new DataAwsPartition(this, "partition");
    return { id, callerArn, partition, dnsSuffix, region: new DataAwsRegion(this, "region").region };
  }

  /** Steps follow the provider's profile and role. Where they cannot follow it, they refuse any account but its own. */
  private credentials(): Omit<AwsAccess, "region"> {
    const provider = this.stack
      .allProviders()
      .find((each): each is AwsProvider => each.terraformResourceType === "aws" && !each.alias);
    const roles = provider?.assumeRole;
    const {
      account = CREDENTIALS.some((setting) => provider?.[setting]) ? this.id : undefined,
      assumeRole = Array.isArray(roles) ? roles.at(-1)?.roleArn : undefined,
    } = this.rules;
    return { account, assumeRole, awsProfile: provider?.profile };
  }
}
