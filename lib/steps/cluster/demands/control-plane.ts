import type { Demand } from '../../../model/demand.js';
import type { Draft } from '../../../model/step.js';
import type { ClusterConfig } from '../../../spec/kinds/cluster-config.js';
import { resolved } from '../../reconcile.js';
import { recordsOf } from '../../step-kind.js';
import { CONTROL_PLANE } from '../cluster-kind.js';
import type { LiveControlPlane } from '../control-plane/live.js';
import type { ControlPlane, ControlPlaneInput } from '../control-plane/record.js';
import { stackNames } from '../eksctl/stack-names.js';
import type { Demands, Seen } from './demanding.js';
import { isSubnetId, makesVpc, zonesOfOwnVpc } from './subnets.js';

/** EKS makes two to four interfaces for a cluster, and asks for six free addresses in each of its subnets. */
const INTERFACES = { amount: 2, most: 4 };
const FREE_IN_EACH = 6;
const FREE_FOR_UPGRADE = 5;

const makesNodeRole = ({ autoModeConfig: auto }: ClusterConfig): boolean =>
  Boolean(auto?.enabled && !auto.nodeRoleARN && auto.nodePools?.length !== 0);

/** What eksctl's stack for the cluster holds. `zones` is empty when eksctl chooses them. */
function stackDemands(config: ClusterConfig, zones: string[]): Demand[] {
  const hybrid = config.remoteNetworkConfig && !config.remoteNetworkConfig.iam?.roleARN;
  const roles = [!config.iam?.serviceRoleARN, makesNodeRole(config), hybrid].filter(Boolean).length;
  const own: Demand[] = [{ of: 'roles', amount: roles }];
  if (!makesVpc(config)) return own;
  own.push({ of: 'vpcs', amount: 1 });
  if (config.privateCluster?.enabled) return own;
  const nat = config.kubernetesNetworkConfig?.ipFamily === 'IPv6' ? 'Single' : (config.vpc?.nat?.gateway ?? 'Single');
  const gateways = { Disable: 0, Single: 1, HighlyAvailable: zones.length || zonesOfOwnVpc(config) }[nat];
  const places = zones.length > 0 ? zones.slice(0, gateways) : gateways > 0 ? [undefined] : [];
  return [
    ...own,
    { of: 'internet-gateways', amount: 1 },
    { of: 'elastic-ips', amount: gateways },
    ...places.map((scope): Demand => ({ of: 'nat-gateways', scope, amount: 1 })),
  ];
}

function interfaceDemands({ vpc }: ClusterConfig): Demand[] {
  const all = Object.values({ ...vpc?.subnets }).flatMap((tier) => Object.values(tier ?? {}).map(({ id }) => id));
  const ids = vpc?.controlPlaneSubnetIDs?.length ? vpc.controlPlaneSubnetIDs : all;
  if (ids.length === 0 || !ids.every(isSubnetId)) return [];
  const inEach = { of: 'addresses', amount: 0, most: FREE_IN_EACH, passing: true } as const;
  return [
    { of: 'addresses', subnets: { ids }, ...INTERFACES },
    ...ids.map((id) => ({ ...inEach, subnets: { ids: [id] } })),
  ];
}

function demandsOf({ action, input }: Draft<ControlPlaneInput>, { subject, stands }: Seen<LiveControlPlane>): Demand[] {
  const { live, config, cluster } = subject;
  const hasStack = stands(stackNames.cluster(cluster));
  const [record] = recordsOf<ControlPlane>(subject, CONTROL_PLANE);
  if (action === 'delete') {
    const had = record?.applied.config ?? config;
    const held = hasStack ? stackDemands(had, had.availabilityZones ?? []) : [];
    return [{ of: 'clusters', amount: live ? -1 : 0 }, ...held.map((one) => ({ ...one, amount: -one.amount }))];
  }
  if (action === 'create') {
    if (live) return [];
    const made = hasStack ? [] : stackDemands(config, input.zones ?? config.availabilityZones ?? []);
    return [{ of: 'clusters', amount: 1 }, ...made, ...interfaceDemands(resolved(config, subject.scope))];
  }
  if (action === 'wait' || input.only === 'access' || input.only === 'mode') return [];
  if (input.only === 'version') {
    const subnets = { ids: live?.resourcesVpcConfig?.subnetIds ?? [], inOne: true };
    return [{ of: 'addresses', subnets, amount: FREE_FOR_UPGRADE, passing: true }];
  }
  const shared = stackNames.autoModeRole(cluster);
  const isDue = makesNodeRole(config) && !live?.computeConfig?.nodeRoleArn && !stands(shared);
  return isDue ? [{ of: 'roles', amount: 1, shared }] : [];
}

export const CONTROL_PLANE_DEMANDS: Demands<LiveControlPlane, ControlPlaneInput> = {
  of: (steps, seen) => steps.map((step) => demandsOf(step, seen)),
};
