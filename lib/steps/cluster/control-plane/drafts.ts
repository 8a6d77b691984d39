import type { Change, Draft } from '../../../model/step.js';
import type { Findings } from '../../step-kind.js';
import { jobRoles } from '../access/access.js';
import { AWS_AUTH, CREATE_MAPPING } from '../access/aws-auth.js';
import { type ClusterSubject, CONTROL_PLANE } from '../cluster-kind.js';
import { problem } from '../differences.js';
import { authenticationMode } from '../eks/reads.js';
import { CLUSTER_UPDATE } from '../eks/updates.js';
import { eksCall } from '../eksctl/eksctl.js';
import type { LiveControlPlane } from './live.js';
import { JOB_ACCESS } from './lockout.js';
import { type ControlPlane, type ControlPlaneInput, ownFields } from './record.js';

export type Result = Findings<ControlPlaneInput>;

export const refusal = (message: string, next: string): Result => ({
  problems: [problem('metadata.name', message, next)],
});

export function step(
  subject: ClusterSubject,
  rest: Omit<Draft<ControlPlaneInput>, 'stage' | 'name' | 'kind'>,
): Draft<ControlPlaneInput> {
  const exclusive = [CLUSTER_UPDATE, AWS_AUTH];
  return { stage: 'control-plane', name: subject.cluster, kind: CONTROL_PLANE, exclusive, ...rest };
}

export function wantedBy(subject: ClusterSubject): ControlPlane {
  return { config: ownFields(subject.config), revision: subject.spec.lifecycle.revision };
}

/** A change that gives the jobs' roles access to the cluster, if they lack it. */
export function accessChanges(subject: ClusterSubject, live: LiveControlPlane, recorded?: ControlPlane): Change[] {
  const byEntry = authenticationMode(subject.live) !== 'CONFIG_MAP';
  const missing = jobRoles(subject.target).filter(
    (role) => !recorded?.admitted || (byEntry && !live.principals.includes(role)),
  );
  return missing.length > 0 ? [{ field: JOB_ACCESS, from: undefined, to: missing }] : [];
}

export function accessCommand(subject: ClusterSubject): string[] {
  return authenticationMode(subject.live) === 'CONFIG_MAP' ? CREATE_MAPPING : eksCall('create-access-entry');
}
