import { forEachMember } from '../for-each-member.js';
import { type Closure, calendarOf, closedAt } from '../windows.js';
import { move, planAgain, type WaveContext, type WaveMember } from './member.js';
import { lookAtLock, takeTurn } from './member-runs.js';

/**
 * A member keeps its place until its first evidence is in. If it gave it up when its run ended, a quick change would
 * reach many members before the first one's metrics could stop it.
 */
function takesPlace({ record: { phase, watch }, leftChanging }: WaveMember): boolean {
  if (leftChanging) return true;
  return (
    phase === 'planning' || phase === 'starting' || phase === 'running' || (phase === 'watching' && !watch?.settled)
  );
}

/** Members that must wait are passed over, so that they hold up no other. */
async function fillPlaces(
  context: WaveContext,
  members: WaveMember[],
  mayStart: (member: WaveMember) => boolean,
  afterFailure: () => Promise<boolean> = async () => true,
): Promise<void> {
  const queue = members.filter(({ record }) => record.phase === 'queued');
  for (;;) {
    const free = context.wave.concurrency - members.filter(takesPlace).length;
    const chosen: WaveMember[] = [];
    while (chosen.length < free && queue.length > 0) chosen.push(...queue.splice(0, 1).filter(mayStart));
    if (chosen.length === 0) return;
    await forEachMember(chosen, (member) => takeTurn(context, member));
    // One that could not even start may have used up the failures that are allowed.
    if (chosen.some(({ record }) => record.phase === 'failed') && !(await afterFailure())) return;
  }
}

/** Tells why a member may not start now. Most members share their windows, so each answer is worked out once. */
export function calendarGate({ host, plan, rollout }: WaveContext): (member: WaveMember) => Closure | undefined {
  const known = new Map<string, Closure | undefined>();
  return ({ planned }) => {
    if (rollout.emergency?.attempt === rollout.attempt) return undefined;
    const calendar = calendarOf(plan.fleet, planned.labels);
    const key = JSON.stringify([calendar, Math.floor(host.clock.now() / 1000)]);
    if (!known.has(key)) known.set(key, closedAt(calendar, host.clock.now()));
    return known.get(key);
  };
}

/** `mayGoOn` is asked after each failure. */
export async function startChanges(
  context: WaveContext,
  members: WaveMember[],
  mayGoOn: () => Promise<boolean>,
): Promise<void> {
  const closed = calendarGate(context);
  const forward = members.filter(({ record }) => !record.goingBack);
  const left = forward.filter(
    ({ record }) => record.phase === 'queued' && context.rollout.leftChanging?.includes(record.name),
  );
  await forEachMember(left, (member) => lookAtLock(context, member));
  await fillPlaces(context, forward, (member) => !closed(member), mayGoOn);
}

/** A member that has failed goes back, and after a halt so does every other that the wave has changed. Nothing gates that. */
export async function startRollbacks(context: WaveContext, members: WaveMember[]): Promise<void> {
  const { plan, rollout } = context;
  if (plan.fleet.onFailure !== 'rollback') return;
  const phases = rollout.halt ? ['failed', 'watching', 'queued', 'approval'] : ['failed'];
  const due = members.filter(
    ({ record }) => record.changed && record.before && !record.goingBack && phases.includes(record.phase),
  );
  await forEachMember(due, (member) => move(context, member, { ...planAgain(member.record), goingBack: true }));
  const back = members.filter(({ record }) => record.goingBack);
  const failedFirst = back.sort((a, b) => Number(!a.record.failure) - Number(!b.record.failure));
  await fillPlaces(context, failedFirst, () => true);
}
