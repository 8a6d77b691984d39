import { sameJson } from '../../base/json.js';
import { isoTime } from '../../base/time.js';
import type { DeploymentRecord } from '../../model/deployment.js';
import { callerOf, type MemberRecord, type RolloutRecord, type Unproven } from '../../model/rollout.js';
import type { DeploymentRef, RunRecord } from '../../model/run.js';
import type { Wave } from '../../spec/fleets/fleet.js';
import type { ControlContext } from '../../store/context.js';
import { type FleetPlan, type PlannedMember, updateMember } from '../records.js';

/** What one look at a wave works with. */
export interface WaveContext extends ControlContext {
  rollout: RolloutRecord;
  plan: FleetPlan;
  wave: Wave;
}

export interface WaveMember {
  planned: PlannedMember;
  record: MemberRecord;
  /** What this look found in its way: another run's lock, or a gate in its own run's traffic shift. */
  heldBy?: 'lock' | 'promotion';
  /** The lock is held by a run that an earlier rollout of this fleet left behind when it was stopped. */
  leftChanging?: boolean;
}

// A rollout's records are read whole at every look, so no message may be long.
const LONGEST_MESSAGE = 600;

export const hasWork = ({ planHash, evidence }: PlannedMember): boolean =>
  planHash !== undefined || evidence !== 'none';

export const refOf = ({ planned: { target, name } }: WaveMember): DeploymentRef => ({ target, name });

export const inPhase =
  (...phases: MemberRecord['phase'][]) =>
  ({ record }: WaveMember): boolean =>
    phases.includes(record.phase);

export const hasFailed = ({ failure, phase }: MemberRecord): boolean => failure !== undefined && phase !== 'skipped';

/** Whether a rollout of this fleet started the run, to change its member. */
export const isChangeBy = (fleet: { name: string }, run: RunRecord | undefined): boolean =>
  run?.startedBy === callerOf(fleet) && run.operation !== 'health';

/** How a member stands before anything is stored about it. */
export function firstRecord(planned: PlannedMember, { attempt }: RolloutRecord): MemberRecord {
  const { name, planHash, specKey, evidence, before } = planned;
  return {
    name,
    attempt,
    phase: hasWork(planned) ? 'queued' : 'passed',
    plans: 0,
    planHash,
    specKey,
    evidence,
    before,
  };
}

export function membersOf(
  plan: FleetPlan,
  wave: Wave,
  rollout: RolloutRecord,
  records: Map<string, MemberRecord>,
): WaveMember[] {
  const names = new Set(wave.members);
  return plan.members
    .filter(({ name }) => names.has(name))
    .map((planned) => ({ planned, record: records.get(planned.name) ?? firstRecord(planned, rollout) }));
}

/** Changes the record unless someone else has since it was read, and says whether it did. */
export async function move(context: WaveContext, member: WaveMember, change: Partial<MemberRecord>): Promise<boolean> {
  const { record } = member;
  const next = { ...record, ...change };
  const saved = await updateMember(context, context.rollout, context.wave.name, record.name, (now) =>
    now && !sameJson(now, record) ? undefined : next,
  );
  member.record = saved ?? record;
  return saved === next || sameJson(saved, next);
}

export async function reread(context: WaveContext, member: WaveMember): Promise<void> {
  const { rollout, wave } = context;
  member.record =
    (await updateMember(context, rollout, wave.name, member.record.name, () => undefined)) ?? member.record;
}

/** The change that queues a member for a new plan. */
export const planAgain = ({ plans }: MemberRecord): Partial<MemberRecord> => ({
  phase: 'queued',
  plans: plans + 1,
  planHash: undefined,
  approval: undefined,
  stale: undefined,
  watch: undefined,
});

/** The change that ends its present work, which is its change or its rollback, as failed. */
export function failed({ host }: ControlContext, { goingBack }: MemberRecord, why: string): Partial<MemberRecord> {
  const message = why.length > LONGEST_MESSAGE ? `${why.slice(0, LONGEST_MESSAGE)}…` : why;
  const outcome = goingBack ? { rollbackFailure: message } : { failure: { at: isoTime(host.clock.now()), message } };
  return { phase: 'failed', watch: undefined, ...outcome };
}

export function membership(
  { rollout }: WaveContext,
  { planned }: WaveMember,
  unproven: Unproven | undefined,
): DeploymentRecord['fleet'] {
  return { name: rollout.name, labels: planned.labels, unproven };
}

/** Notes on the deployment whether it still owes evidence, for the next rollout to see. */
export async function markDeployment(
  context: WaveContext,
  member: WaveMember,
  unproven: Unproven | undefined,
): Promise<void> {
  const fleet = membership(context, member, unproven);
  await context.store.updateDeployment(refOf(member), (now) =>
    now && !sameJson(now.fleet, fleet) ? { ...now, fleet } : undefined,
  );
}
