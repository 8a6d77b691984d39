import type { LimitFunction } from 'p-limit';
import { errorMessage } from '../base/errors.js';
import { isoTime } from '../base/time.js';
import type { JobOrder } from '../model/plan.js';
import type { JobProgress, StepProgress } from '../model/run.js';
import type { Step } from '../model/step.js';
import type { Host, Machine } from '../ports/host.js';
import { resolveReferences } from '../spec/references.js';
import { HEALTH } from '../steps/platform/health.js';
import type { StepKind } from '../steps/step-kind.js';
import type { Store } from '../store/store.js';
import { JobHealth } from './health/job-health.js';
import { ProgressWriter } from './progress-writer.js';
import { runInOrder } from './run-in-order.js';
import { type JobEnvironment, stepContext } from './step-context.js';
import { type Masks, StepLog } from './step-log.js';
import type { Toolbox } from './toolbox.js';

/** What the jobs of one build share. */
export interface Build {
  host: Host;
  machine: Machine;
  store: Store;
  env: Record<string, string | undefined>;
  print(line: string): void;
  kinds: StepKind[];
  masks: Masks;
  /** Limits the steps that run at once, in all of its jobs together. */
  slots: LimitFunction;
  toolboxFor(order: JobOrder): Toolbox;
  /** Whether the state machine has lost track of this build and started another. */
  isReplaced(): Promise<boolean>;
  /** Whether a step that began now might outlast the build. */
  isOld(): boolean;
}

/** "left" means that another build must carry on with the job. */
export type JobEnding = 'succeeded' | 'failed' | 'skipped' | 'left';

// An error is shown in the run, its events and the execution's history. The log has all of it.
const MAX_ERROR_CHARACTERS = 2000;

async function runStep(job: JobEnvironment, step: Step, { print, kinds }: Build): Promise<StepProgress> {
  const { host, store, order, masks } = job;
  const log = new StepLog(host.clock, masks, {
    print: (line) => print(`[${step.id}] ${line}`),
    save: (text) => store.putLog(order, step.id, text),
  });
  try {
    const kind = kinds.find((candidate) => candidate.kind === step.kind);
    if (!kind) throw new Error(`This runner has no step kind "${step.kind}". Plan again.`);
    const input = resolveReferences(step.input, order.scope);
    const result = await kind.run({ ...step, input }, stepContext(job, step, log));
    log.line('Done, and verified.');
    return { status: 'succeeded', result };
  } catch (error) {
    const message = masks.apply(errorMessage(error));
    log.line(`Failed: ${message}`);
    return { status: 'failed', error: message.slice(0, MAX_ERROR_CHARACTERS) };
  } finally {
    await log.save();
  }
}

const endedSteps = (progress: JobProgress | undefined): JobProgress['steps'] =>
  Object.fromEntries(Object.entries(progress?.steps ?? {}).filter(([, { status }]) => status !== 'running'));

/** Runs those of a job's steps that no earlier build has ended. */
export async function runOrder(build: Build, order: JobOrder): Promise<JobEnding> {
  const { host, machine, store, env, print, masks, slots } = build;
  if (await build.isReplaced()) return 'left';
  const earlier = await store.getProgress(order);
  const ended = endedSteps(earlier);
  if (earlier?.state === 'ended')
    return Object.values(ended).every(({ status }) => status === 'succeeded') ? 'succeeded' : 'failed';
  const job = { host, machine, store, order, toolbox: build.toolboxFor(order), masks };
  // A job keeps its first build's reading, because that build may have changed the cluster since.
  const before = earlier?.readings?.before;
  const progress = new ProgressWriter(host.clock, store, order, {
    buildId: env.CODEBUILD_BUILD_ID,
    logUrl: env.CODEBUILD_BUILD_URL,
    readings: before && { before },
    steps: { ...ended },
  });

  // The finalizer halts a run and then looks for its builds. A build saves its id before it looks for a halt, so that
  // at least one of them sees the other. The same goes for being replaced.
  await progress.flush();
  if (await build.isReplaced()) return 'left';

  const health = order.health && new JobHealth(job, order.health, progress, before);
  const healthLog = new StepLog(host.clock, job.masks, {
    print: (line) => print(`[${HEALTH}] ${line}`),
    save: async () => undefined,
  });
  const ownContext = stepContext(job, undefined, healthLog);
  await health?.readBefore(ownContext);

  const attempt = async (step: Step): Promise<StepProgress> => {
    const startedAt = isoTime(host.clock.now());
    try {
      if ((await store.checkFence(order)).halt) return { status: 'skipped' };
      // If the build died before this was saved, the step would be shown as skipped whatever it had done.
      progress.set(step.id, { status: 'running', startedAt });
      await progress.flush();
    } catch (error) {
      print(`[${step.id}] Not started: ${errorMessage(error)}`);
      return { status: 'failed', error: errorMessage(error), startedAt, endedAt: startedAt };
    }
    return { ...(await runStep({ ...job, health }, step, build)), startedAt, endedAt: isoTime(host.clock.now()) };
  };

  let paused = false;
  const visit = async (step: Step, needsMet: boolean): Promise<boolean> => {
    if (ended[step.id]) return ended[step.id]?.status === 'succeeded';
    paused ||= build.isOld();
    if (paused) return false;
    const outcome = needsMet ? await attempt(step) : ({ status: 'skipped' } as const);
    progress.set(step.id, outcome);
    return outcome.status === 'succeeded';
  };
  // A job asks for no more slots than there are, so a large one keeps another job's steps out only until one is free.
  const outcomes = await runInOrder(order.steps, slots.concurrency, (step, needsMet) => slots(visit, step, needsMet));
  if (paused) {
    print(`This build is old, so job ${order.jobId} carries on in a new one.`);
    await progress.close('paused');
    return 'left';
  }
  await progress.flush();
  const succeeded = outcomes.every(Boolean);
  await health?.readAfter(ownContext, succeeded);
  await progress.close('ended');
  return succeeded ? 'succeeded' : 'failed';
}
