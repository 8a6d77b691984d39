import pLimit from 'p-limit';
import { errorMessage, unless } from '../../base/errors.js';
import { hashJson } from '../../base/json.js';
import { SECOND } from '../../base/time.js';
import { lockHolder } from '../../model/deployment.js';
import type { RunRecord, RunRef } from '../../model/run.js';
import { arns } from '../../settings/names.js';
import { FUNCTION_TIMEOUT } from '../../settings/timeouts.js';
import type { ControlContext } from '../../store/context.js';
import { wake } from '../commands/approval.js';
import { stopIfOnlyWaiting } from '../commands/cancel.js';
import { launch } from '../commands/start.js';
import { executionArn, executionStatus } from '../workflow/executions.js';
import type { Failure } from '../workflow/failure.js';
import { finishRun, STOPPED } from '../workflow/finish.js';

/** An execution's change of status. Any other event, such as the timer's, makes the finalizer check every lock. */
export interface FinalizerEvent {
  detail?: { stateMachineArn?: string; executionArn?: string; status?: string; input?: string | null };
}

/** Looking at a run takes a few calls. Finishing one can wait a minute for its builds, and another for a late write. */
const LOOKS_AT_ONCE = 10;
const FINISHES_AT_ONCE = 25;
/** How long a pass takes on more runs. The rest of the function's time is for those that it has begun. */
const PASS_TIME = FUNCTION_TIMEOUT.finalizer - 90 * SECOND;

function failureOf(status: string): Failure {
  if (status === 'ABORTED') return { Error: STOPPED, Cause: 'The execution was stopped.' };
  return { Error: 'ExecutionEnded', Cause: `The execution ended as ${status} before the run was recorded.` };
}

/**
 * Does what a crash may have left undone for a lock's holder: starts it or wakes it. If its execution is over, this
 * resolves to the slower work of finishing it and unlocking.
 */
async function lookAtRun(
  context: ControlContext,
  holder: RunRecord,
  reported?: string,
): Promise<(() => Promise<unknown>) | undefined> {
  const run = await context.store.createRun(holder);
  const status = run.endedAt ? 'ENDED' : (reported ?? (await executionStatus(context, run)));
  if (status === undefined) {
    await launch(context, run);
  } else if (status === 'RUNNING') {
    await wake(context, run);
    await stopIfOnlyWaiting(context, run);
  } else {
    // The run may be recorded, and its lock let go, at any time after it was read.
    return async () => unless('LockLost', finishRun(context, await context.store.createRun(run), failureOf(status)));
  }
  return undefined;
}

async function onStatusChange(context: ControlContext, detail: NonNullable<FinalizerEvent['detail']>): Promise<void> {
  const { settings, store } = context;
  if (detail.stateMachineArn !== arns.machine(settings, 'run') || detail.status === 'RUNNING') return;
  const { target = '', name = '' } = JSON.parse(detail.input ?? '{}') as Partial<RunRef>;
  const holder = lockHolder(await store.getDeployment({ target, name }));
  // Events arrive late and out of order, so this one may be about a run that no longer holds the lock.
  if (!holder || executionArn(settings, holder) !== detail.executionArn) return;
  const finish = await lookAtRun(context, holder, detail.status);
  await finish?.();
}

/**
 * Events can be lost, so every locked deployment is checked on a timer as well. Runs that are slow to finish hold up no
 * look at another. Each pass has its own order, so that one which runs out of time does not always leave the same runs.
 */
async function checkAllLocks(context: ControlContext): Promise<void> {
  const { host, settings, store } = context;
  const startedAt = host.clock.now();
  const [looking, finishing] = [pLimit(LOOKS_AT_ONCE), pLimit(FINISHES_AT_ONCE)];
  const failures: string[] = [];
  const report = (target: string, name?: string) => (error: unknown) => {
    failures.push(`${name ? `${target}/${name}` : target}: ${errorMessage(error)}`);
    host.telemetry.log('error', 'A run could not be finalized', { target, name, error: errorMessage(error) });
  };
  const inTime = <Result>(work: () => Promise<Result>): Promise<Result> =>
    host.clock.now() < startedAt + PASS_TIME ? work() : Promise.reject(new Error('The check ran out of time.'));

  const listings = Object.keys(settings.targets).map((target) =>
    looking(() => store.listLockHolders(target, report(target))).catch(report(target)),
  );
  const holders = (await Promise.all(listings))
    .flatMap((listed) => listed ?? [])
    .map((holder) => ({ holder, place: hashJson([startedAt, holder.target, holder.name]) }))
    .sort((a, b) => a.place.localeCompare(b.place));
  const recover = async (holder: RunRecord): Promise<void> => {
    const finish = await looking(() => inTime(() => lookAtRun(context, holder)));
    if (finish) await finishing(() => inTime(finish));
  };
  await Promise.all(holders.map(({ holder }) => recover(holder).catch(report(holder.target, holder.name))));
  if (failures.length > 0) throw new Error(`These stay locked until the next check:\n${failures.join('\n')}`);
}

export function finalize(context: ControlContext, { detail }: FinalizerEvent): Promise<void> {
  return detail?.executionArn ? onStatusChange(context, detail) : checkAllLocks(context);
}
