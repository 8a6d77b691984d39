import type { ResourceRecord } from '../../../model/step.js';
import { literal, resolved } from '../../reconcile.js';
import type { ClusterSubject } from '../cluster-kind.js';
import { stackNames } from '../eksctl/stack-names.js';
import { accessChanges, accessCommand, type Result, refusal, step, wantedBy } from './drafts.js';
import { fixedFieldChanges } from './fixed-fields.js';
import type { LiveControlPlane } from './live.js';
import { accessRisks } from './lockout.js';
import type { ControlPlane, ControlPlaneInput } from './record.js';
import { inheritedValues, settingChanges } from './settings.js';

export function planAdoption(
  subject: ClusterSubject,
  live: LiveControlPlane,
  record?: ResourceRecord<ControlPlane>,
): Result {
  const { cluster, outputs } = live;
  const name = subject.cluster;
  if (!cluster || !subject.running) {
    return refusal(`There is no active cluster ${name} in ${subject.spec.region}.`, 'Check the name and the region.');
  }
  if (!live.stacks.has(stackNames.cluster(name))) {
    return refusal(`Cluster ${name} has no eksctl stack.`, 'Only a cluster that eksctl created can be adopted.');
  }
  const declared = resolved(wantedBy(subject), subject.scope);
  const known = record?.applied.adopted ? undefined : record?.applied;
  const inherited = inheritedValues(cluster, declared.config);
  const applied = known ?? { ...record?.applied, ...declared, inherited, adopted: true };
  const changes = accessChanges(subject, live, applied);
  const input: ControlPlaneInput = { wanted: literal(applied), only: 'access' };
  const risks = accessRisks(subject, live.admitted, changes);
  const { version } = declared.config.metadata;
  const differing = [
    ...(/^\d/.test(version ?? '') && version !== cluster.version ? ['metadata.version'] : []),
    ...settingChanges(cluster, applied).map(({ field }) => field),
  ];
  return {
    problems: fixedFieldChanges(cluster, declared.config, declared.config).map((found) => ({
      ...found,
      next: 'Make the spec say what the cluster has.',
    })),
    warnings: differing.map((field) => `${field} differs from cluster ${name}, so the next plan will not be empty.`),
    record: known ? [] : [{ name, applied, outputs }],
    steps:
      changes.length > 0
        ? [step(subject, { action: 'update', commands: [accessCommand(subject)], changes, risks, input })]
        : [],
  };
}
