import { resolved } from '../../reconcile.js';
import { MANAGING } from '../../step-kind.js';
import { type ClusterSubject, CONTROL_PLANE, clusterKind } from '../cluster-kind.js';
import { builtInPools } from './auto-mode.js';
import { type Result, refusal, wantedBy } from './drafts.js';
import { type LiveControlPlane, observe, recordOf } from './live.js';
import { planAdoption } from './plan-adoption.js';
import { planApply } from './plan-apply.js';
import { planDestroy } from './plan-destroy.js';
import { runControlPlane } from './run.js';

function diff(subject: ClusterSubject, live: LiveControlPlane): Result {
  const record = recordOf(subject);
  const name = subject.cluster;
  if (subject.intent === 'adopt') return planAdoption(subject, live, record);
  const wanted = { ...record?.applied, ...resolved(wantedBy(subject), subject.scope) };
  const pools = { inventory: [{ compute: builtInPools(subject, wanted) }] };
  if (subject.intent === 'destroy') return record ? { ...planDestroy(subject, live, record), ...pools } : {};
  if (!record && subject.live) {
    return refusal(`Cluster ${name} exists, and ekstage does not own it.`, 'Take it over with `ekstage adopt SPEC`.');
  }
  if (!record && live.stacks.size > 0) {
    const stacks = [...live.stacks].map(([stack, status]) => `${stack} (${status})`).join(', ');
    return refusal(`Stacks of another cluster of this name remain: ${stacks}.`, 'Delete them, or choose another name.');
  }
  return { ...planApply(subject, live, record), ...pools };
}

export const controlPlaneKind = clusterKind({
  kind: CONTROL_PLANE,
  intents: MANAGING,
  observe,
  diff,
  run: runControlPlane,
});
