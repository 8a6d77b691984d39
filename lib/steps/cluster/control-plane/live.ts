import type { JsonObject } from '../../../base/json.js';
import type { ResourceRecord } from '../../../model/step.js';
import type { Aws } from '../../../ports/aws.js';
import { recordsOf } from '../../step-kind.js';
import { principalsOf } from '../access/access.js';
import { type ClusterSubject, CONTROL_PLANE } from '../cluster-kind.js';
import { plannedVersion } from '../eks/offered-versions.js';
import { hopsOf } from '../eks/versions.js';
import { stacksOf } from '../eksctl/stacks.js';
import { roleUsersOf } from '../node-access/users.js';
import { type Preflight, preflight } from '../preflight/preflight.js';
import { withRetention } from './apply-settings.js';
import type { ControlPlane } from './record.js';
import { readOutputs } from './run.js';
import type { LiveCluster } from './settings.js';
import { blockingInsights } from './upgrade.js';

export interface LiveControlPlane extends Preflight {
  cluster?: LiveCluster;
  stacks: Map<string, string>;
  principals: string[];
  /** The principals, and the node roles. */
  admitted: string[];
  version: string;
  insights: string[];
  /** Read only for an adoption. */
  outputs?: JsonObject;
}

export const recordOf = (subject: ClusterSubject): ResourceRecord<ControlPlane> | undefined =>
  recordsOf<ControlPlane>(subject, CONTROL_PLANE)[0];

export async function observe(subject: ClusterSubject, aws: Aws): Promise<LiveControlPlane> {
  const { live, config } = subject;
  const hop = hopsOf(subject).at(-1);
  const upgrading = hop && hop.controlPlane < hop.nodes;
  const [cluster, stacks, principals, version, insights, outputs, checked] = await Promise.all([
    live && withRetention(aws, live, config, recordOf(subject)?.applied.config),
    stacksOf(subject, aws),
    principalsOf(subject, aws),
    plannedVersion(subject, aws),
    upgrading && subject.running ? blockingInsights(aws, subject.cluster, hop.version) : [],
    subject.intent === 'adopt' && subject.running ? readOutputs(aws, subject.cluster) : undefined,
    preflight(subject, aws),
  ]);
  const nodes = subject.intent === 'apply' ? await roleUsersOf(subject, aws) : [];
  const admitted = [...principals, ...nodes.map(({ role }) => role)];
  return { cluster, stacks, principals, admitted, version, insights, outputs, ...checked };
}
