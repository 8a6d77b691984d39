import { layerOutputs } from '../../../model/resources.js';
import type { ResourceRecord } from '../../../model/step.js';
import type { ClusterSubject } from '../cluster-kind.js';
import { stackNames } from '../eksctl/stack-names.js';
import { deleteStackCommand } from '../eksctl/stacks.js';
import { type Result, refusal, step } from './drafts.js';
import { DELETE } from './eksctl-config.js';
import type { LiveControlPlane } from './live.js';
import type { ControlPlane } from './record.js';
import { deletionRisks } from './risks.js';

export function planDestroy(
  subject: ClusterSubject,
  live: LiveControlPlane,
  record: ResourceRecord<ControlPlane>,
): Result {
  const name = subject.cluster;
  if (subject.live?.deletionProtection) {
    const next = `Run "aws eks update-cluster-config --name ${name} --no-deletion-protection" first.`;
    return refusal(`Cluster ${name} has EKS's deletion protection.`, next);
  }
  if (!subject.live && live.stacks.size === 0) return { forget: [record.name] };
  const commands = [subject.live ? DELETE : deleteStackCommand(stackNames.cluster(name))];
  const { apiVersion, kind, metadata } = subject.config;
  const config = { apiVersion, kind, metadata: { name, region: metadata.region } };
  const destructive = `Cluster ${name} is deleted, with everything that runs in it.`;
  const risks = subject.live && deletionRisks(name);
  const sparesVpc = subject.colour !== undefined && name === subject.spec.name;
  const networkVpcId = layerOutputs(subject.records, 'substrate', '').vpcId as string | undefined;
  const input = {
    wanted: { config, revision: record.applied.revision },
    ...(sparesVpc && { sparesVpc, networkVpcId }),
  };
  return { steps: [step(subject, { action: 'delete', commands, destructive, risks, input })] };
}
