import { isoTime, SECOND } from '../../base/time.js';
import type { JobOrder } from '../../model/plan.js';
import type { JobRef, RunRecord } from '../../model/run.js';
import type { Step } from '../../model/step.js';
import type { ControlContext } from '../../store/context.js';
import { LockLost } from '../../store/store.js';
import type { RemovalOrder, ShiftOrder } from '../orders.js';
import { advanceShift } from './advance.js';
import { type Activity, heldSince } from './phases.js';
import { advanceRemoval } from './remove.js';
import { showHold } from './requests.js';
import { RunningStep, type Wait } from './running-step.js';
import { ShiftState, type StepEntry } from './state.js';

type Progress = { done: true } | { done: false; activity: Activity; seconds: number };
/** Tells people that the run has begun to wait for promotion. */
type Announce = (run: RunRecord) => Promise<void>;

function entryFor(state: ShiftState, job: JobOrder, step: Step, now: number): StepEntry {
  const { entries } = state.data;
  const known = entries.find(({ stepId }) => stepId === step.id);
  if (known) return known;
  const blocked = entries.some(
    ({ stepId, progress }) => step.needs.includes(stepId) && progress.status !== 'succeeded',
  );
  const progress = blocked ? { status: 'skipped' as const } : { status: 'running' as const, startedAt: isoTime(now) };
  const entry = { jobId: job.jobId, stepId: step.id, progress, log: [] };
  entries.push(entry);
  return entry;
}

/** When the wait for a person expires, if the step waits for one. */
function holdExpiry({ order, entry, state }: RunningStep): number | undefined {
  const since = entry.shift && heldSince(entry.shift, state.data.requests);
  return order.mode === 'remove' || since === undefined ? undefined : since + order.policy.approvalMs;
}

/** The traffic state machine's one task. It does what is due and says how long to wait. It is safe to repeat. */
export async function runTrafficTask(context: ControlContext, ref: JobRef, announceGate: Announce): Promise<Progress> {
  const { host, store } = context;
  const job = await store.getOrder(ref);
  return ShiftState.use(store, job, async (state) => {
    const [run, { halt }] = await Promise.all([store.getRun(job), store.checkFence(job)]);
    const hasEnded = state.data.endedJobs?.includes(job.jobId);
    if (!run || halt === 'stopped' || hasEnded) throw new LockLost(`Run ${job.runId} was stopped.`);
    const progressText = (): string =>
      JSON.stringify(state.data.entries.map(({ progress, log }) => [progress.status, log.at(-1)]));
    const before = progressText();
    let wait: Wait | undefined;
    let expiresAt: number | undefined;
    for (const step of job.steps) {
      const entry = entryFor(state, job, step, host.clock.now());
      if (entry.progress.status !== 'running') continue;
      const running = new RunningStep(context, run, job, state, entry);
      wait = await (running.order.mode === 'remove'
        ? advanceRemoval(running as RunningStep<RemovalOrder>)
        : advanceShift(running as RunningStep<ShiftOrder>));
      expiresAt = holdExpiry(running);
      if (wait) break;
    }
    await state.save();
    if (!wait || progressText() !== before) await state.publish(job.jobId);
    const shown = await showHold(context, run, expiresAt);
    const gated = state.data.entries.some(({ shift }) => shift?.gatedSince !== undefined);
    if (gated && shown.status === 'waiting' && run.status !== 'waiting') await announceGate(shown);
    return wait ? { done: false, activity: wait.activity, seconds: Math.ceil(wait.ms / SECOND) } : { done: true };
  });
}
