import { DataAwsAvailabilityZones } from "@cdktf/provider-aws/lib/data-aws-availability-zones";
import { DefaultSecurityGroup } from "@cdktf/provider-aws/lib/default-security-group";
import { Eip } from "@cdktf/provider-aws/lib/eip";
import { InternetGateway } from "@cdktf/provider-aws/lib/internet-gateway";
import { NatGateway } from "@cdktf/provider-aws/lib/nat-gateway";
import { Route, type RouteConfig } from "@cdktf/provider-aws/lib/route";
import { RouteTable } from "@cdktf/provider-aws/lib/route-table";
import { RouteTableAssociation } from "@cdktf/provider-aws/lib/route-table-association";
import { Subnet } from "@cdktf/provider-aws/lib/subnet";
import { Vpc } from "@cdktf/provider-aws/lib/vpc";
import { VpcEndpoint } from "@cdktf/provider-aws/lib/vpc-endpoint";
import { Fn, type ITerraformDependable } from "cdktf";
import { Construct } from "constructs";
import { Account } from "../terraform/account";
import { RejectedTraffic } from "./flow-log";

/** Zones in which EKS cannot place a control plane. */
const UNSUPPORTED_ZONES = ["use1-az3", "usw1-az2", "cac1-az3"];

/** Where a cluster's nodes live. */
export interface Subnets {
  /** Private subnets, each in a different zone. */
  readonly subnetIds: readonly string[];

  /**
   * What must exist for as long as any node does, for nodes to reach the outside.
   * @default nothing, as for an existing VPC
   */
  readonly egress?: readonly ITerraformDependable[];
}

export interface NetworkProps {
  readonly name: string;

  /**
   * The VPC's address range.
   * @default "10.42.0.0/16"
   */
  readonly cidr?: string;
}

/**
 * A VPC with private subnets in two zones, one NAT gateway, and an S3 endpoint so that S3 traffic bypasses the gateway.
 *
 * @example
 * const network = new Network(this, "network", { name: "analytics", cidr: "10.60.0.0/16" });
 */
export class Network extends Construct implements Subnets {
  readonly vpc: Vpc;
  readonly privateSubnets: readonly Subnet[];
  readonly nat: NatGateway;
  readonly subnetIds: readonly string[];
  readonly egress: readonly ITerraformDependable[];

  constructor(scope: Construct, id: string, { name, cidr = "10.42.0.0/16" }: NetworkProps) {
    super(scope, id);
    this.vpc = new Vpc(this, "vpc", { cidrBlock: cidr, enableDnsHostnames: true, tags: { Name: name } });
    const vpcId = this.vpc.id;
    new DefaultSecurityGroup(this, "no-default-rules", { vpcId });
    new RejectedTraffic(this, "rejected", { name, vpcId });
    const zones = new DataAwsAvailabilityZones(this, "zones", {
      excludeZoneIds: UNSUPPORTED_ZONES,
      filter: [{ name: "zone-type", values: ["availability-zone"] }],
    });
    const subnet = (key: string, zone: number, cidrBlock: string): Subnet =>
      new Subnet(this, key, {
        vpcId,
        cidrBlock,
        availabilityZone: Fn.element(zones.names, zone),
        tags: { Name: `${name}-${key}` },
        // A zone that AWS adds to the region must not move a subnet.
        lifecycle: { ignoreChanges: ["availability_zone"] },
      });
    const publicSubnet = subnet("public", 0, Fn.cidrsubnet(cidr, 8, 255));
    this.privateSubnets = [0, 1].map((zone) => subnet(`private-${zone}`, zone, Fn.cidrsubnet(cidr, 2, zone)));
    this.subnetIds = this.privateSubnets.map((each) => each.id);

    const gateway = new InternetGateway(this, "internet", { vpcId });
    const outside = this.routes("public", [publicSubnet], { gatewayId: gateway.id });
    const address = new Eip(this, "nat-address", { domain: "vpc", dependsOn: [gateway] });
    this.nat = new NatGateway(this, "nat", {
      allocationId: address.allocationId,
      subnetId: publicSubnet.id,
      dependsOn: outside.parts,
    });
    const inside = this.routes("private", this.privateSubnets, { natGatewayId: this.nat.id });
    const s3 = new VpcEndpoint(this, "s3", {
      vpcId,
      serviceName: `com.amazonaws.${Account.of(this).region}.s3`,
      routeTableIds: [inside.table.id],
    });
    this.egress = [...inside.parts, s3];
  }

  private routes(
    key: string,
    subnets: readonly Subnet[],
    via: Partial<RouteConfig>,
  ): { table: RouteTable; parts: ITerraformDependable[] } {
    const table = new RouteTable(this, `${key}-routes`, { vpcId: this.vpc.id });
    const routeTableId = table.id;
    const route = new Route(this, `${key}-default`, { routeTableId, destinationCidrBlock: "0.0.0.0/0", ...via });
    const links = subnets.map(
      ({ id }, i) => new RouteTableAssociation(this, `${key}-link-${i}`, { routeTableId, subnetId: id }),
    );
    return { table, parts: [route, ...links] };
  }
}
