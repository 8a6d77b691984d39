import { sameJson } from '../../base/json.js';
import { sendToken } from '../../engine/commands/approval.js';
import { startOnce } from '../../engine/workflow/executions.js';
import type { FleetRecord, RolloutRecord, RolloutRef, Wait } from '../../model/rollout.js';
import { arns } from '../../settings/names.js';
import type { Settings } from '../../settings/settings.js';
import type { ControlContext } from '../../store/context.js';
import { LockLost } from '../../store/store.js';
import { announceRollout } from '../events.js';
import { getFleet, updateFleet } from '../records.js';

/** The input of a rollout's execution. */
export type ExecutionRef = RolloutRef & Pick<RolloutRecord, 'execution'>;

export const executionName = ({ name, rolloutId, execution }: ExecutionRef): string =>
  `${name}-${rolloutId}-${execution}`;

export const executionArn = (settings: Settings, ref: ExecutionRef): string =>
  arns.execution(settings, 'rollout', executionName(ref));

/** The record fixes the execution's name and input, so anyone may start it, and Step Functions ignores a second start. */
export function startExecution(context: ControlContext, { name, rolloutId, execution }: ExecutionRef): Promise<void> {
  const input = { name, rolloutId, execution };
  return startOnce(context, 'rollout', executionName(input), input);
}

function heldBy(ref: ExecutionRef, rollout: RolloutRecord | undefined): RolloutRecord {
  if (rollout?.rolloutId === ref.rolloutId && rollout.execution === ref.execution && !rollout.endedAt) return rollout;
  throw new LockLost(`This execution no longer holds the lock of the fleet ${ref.name}.`);
}

/** Throws LockLost unless this execution is the one that holds the fleet's lock. */
export const heldRollout = async (context: ControlContext, ref: ExecutionRef): Promise<RolloutRecord> =>
  heldBy(ref, (await getFleet(context, ref.name))?.rollout);

/** Changes the fleet only while this execution holds its lock. */
export function updateHeldFleet(
  context: ControlContext,
  ref: ExecutionRef,
  edit: (fleet: FleetRecord) => Partial<FleetRecord>,
): Promise<FleetRecord | undefined> {
  return updateFleet(context, ref.name, (fleet) => {
    heldBy(ref, fleet?.rollout);
    const next = fleet && { ...fleet, ...edit(fleet) };
    return sameJson(next, fleet) ? undefined : next;
  });
}

/** Changes the rollout only while this execution holds the lock. */
export async function updateHeld(
  context: ControlContext,
  ref: ExecutionRef,
  edit: (rollout: RolloutRecord) => RolloutRecord,
): Promise<RolloutRecord> {
  const saved = await updateHeldFleet(context, ref, ({ rollout }) => ({ rollout: edit(rollout) }));
  return saved?.rollout as RolloutRecord;
}

/** Records what the rollout waits for, unless a command has come since `seen` was read. */
export async function recordWait(
  context: ControlContext,
  seen: RolloutRecord,
  waitingFor: Wait,
  stands: boolean,
): Promise<void> {
  const status = stands ? 'waiting' : 'running';
  const isKnown = seen.status === status && sameJson(seen.waitingFor, waitingFor);
  if (isKnown && !seen.breakdowns) return;
  // A lost write would announce it twice, which is better than not at all.
  const isNews = waitingFor.what === 'approval' && stands && !isKnown;
  if (isNews) await announceRollout(context, { ...seen, status, waitingFor });
  await updateHeld(context, seen, (now) =>
    now.commands === seen.commands ? { ...now, status, waitingFor, breakdowns: undefined } : now,
  );
}

/** Ends the execution's sleep if a command has come since it began. Waking twice is harmless. */
export async function wake(context: ControlContext, { asleep, commands }: RolloutRecord): Promise<void> {
  if (asleep && asleep.commands !== commands) await sendToken(context, asleep.taskToken);
}
