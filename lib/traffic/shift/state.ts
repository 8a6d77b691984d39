import * as z from 'zod';
import { isoTime } from '../../base/time.js';
import { outline } from '../../model/fields.js';
import type { RunRef, StepProgress } from '../../model/run.js';
import { within } from '../../store/keys.js';
import type { Store } from '../../store/store.js';
import type { Key } from '../../store/table.js';
import type { SampleView, ShiftView } from './history.js';
import type { Requests, Shift } from './phases.js';

const MAX_SAMPLES = 300;
const MAX_LOG_LINES = 100;
const MAX_LINE = 400;

/** One traffic step, from the moment it starts. */
export interface StepEntry {
  jobId: string;
  stepId: string;
  progress: StepProgress;
  log: string[];
  /** It is removed when the step ends. */
  shift?: Shift;
  removal?: { sentAt: number; id?: string; cacheMs: number; until?: number; warning?: string };
  /** A write was sent, or was about to be, and nobody has recorded its answer. It cannot land after this time. */
  unansweredUntil?: number;
}

/** A run's traffic steps keep all their state in one item, so that an abort and the commit point cannot both happen. */
const shiftRecordSchema = z.object({
  revision: z.number(),
  requests: outline<Requests>(),
  entries: z.array(outline<StepEntry>()),
  /** A function that is still working on one of these has outlived its execution. */
  endedJobs: z.array(z.string()).optional(),
  shifts: z.array(outline<ShiftView>()),
  samples: z.array(outline<SampleView>()),
});
export type ShiftRecord = z.infer<typeof shiftRecordSchema>;

/** Someone else wrote the state after it was read. Read it again and start over. */
export class Superseded extends Error {
  override readonly name = 'Superseded';
}

const keyOf = (run: RunRef): Key => within(run, `SHIFT#${run.runId}`);

const OLD_KEYS: Record<string, string> = { course: 'plan', rungs: 'weightSteps', rung: 'stepIndex', table: 'routeSet' };

/** Earlier releases stored a shift under OLD_KEYS, and their runs may still be waiting. Sides' names are left alone. */
function withCurrentKeys<Part extends object>(part: Part): Part {
  const fields = Object.entries(part).map(([key, value]) => [
    OLD_KEYS[key] ?? key,
    value && ['shift', 'course', 'write', 'abandoned'].includes(key) ? withCurrentKeys(value) : value,
  ]);
  return Object.fromEntries(fields);
}

/** To keep the item small, drops the sample that comes soonest after one with the same metric and outcome. */
function dropOneSample(samples: SampleView[]): void {
  const previous = new Map<string, SampleView>();
  const gaps = samples.slice(0, -MAX_SAMPLES / 10).map((sample) => {
    const before = previous.get(sample.metric);
    previous.set(sample.metric, sample);
    return before?.outcome === sample.outcome ? Date.parse(sample.at) - Date.parse(before.at) : Infinity;
  });
  samples.splice(gaps.indexOf(Math.min(...gaps)), 1);
}

export function addToLog({ log }: StepEntry, now: number, line: string): void {
  if (log.push(`${isoTime(now)} ${line.slice(0, MAX_LINE)}`) > MAX_LOG_LINES) log.shift();
}

export class ShiftState {
  private saved: string;

  private constructor(
    private readonly store: Store,
    private readonly run: RunRef,
    readonly data: ShiftRecord,
  ) {
    this.saved = JSON.stringify(data);
  }

  static async read(store: Store, run: RunRef): Promise<ShiftState> {
    const data = await store.table.get(keyOf(run), shiftRecordSchema);
    const entries = data?.entries.map(withCurrentKeys) ?? [];
    return new ShiftState(store, run, { revision: 0, requests: {}, shifts: [], samples: [], ...data, entries });
  }

  /** Reads the state and runs `work` on it, and starts over if someone else saved it first. */
  static async use<Result>(store: Store, run: RunRef, work: (state: ShiftState) => Promise<Result>): Promise<Result> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await work(await ShiftState.read(store, run));
      } catch (error) {
        if (!(error instanceof Superseded) || attempt === 5) throw error;
      }
    }
  }

  addSample(sample: SampleView): void {
    if (this.data.samples.push(sample) > MAX_SAMPLES) dropOneSample(this.data.samples);
  }

  /** Throws Superseded. */
  async save(): Promise<void> {
    if (JSON.stringify(this.data) === this.saved) return;
    const { revision } = this.data;
    await this.store.table.update(keyOf(this.run), shiftRecordSchema, (current) => {
      if ((current?.revision ?? 0) !== revision) throw new Superseded(`The shift of ${this.run.name} has moved on.`);
      return { ...this.data, revision: revision + 1 };
    });
    this.data.revision++;
    this.saved = JSON.stringify(this.data);
  }

  /** Writes a job's progress as a build would. */
  async publish(jobId: string): Promise<void> {
    const entries = this.data.entries.filter((entry) => entry.jobId === jobId);
    const steps = Object.fromEntries(entries.map(({ stepId, progress }) => [stepId, progress]));
    const job = { ...this.run, jobId };
    await this.store.putProgress(job, { steps });
    for (const { stepId, log } of entries)
      await this.store.putLog(job, stepId, log.map((line) => `${line}\n`).join(''));
  }
}
