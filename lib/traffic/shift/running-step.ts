import { isoTime, SECOND } from '../../base/time.js';
import type { JobOrder } from '../../model/plan.js';
import type { RunRecord, StepProgress } from '../../model/run.js';
import type { Step, StepResult } from '../../model/step.js';
import { type Access, accessAs } from '../../ports/access.js';
import { resolveReferences } from '../../spec/references.js';
import type { ControlContext } from '../../store/context.js';
import type { TrafficInput } from '../orders.js';
import { routerFor } from '../routers/registry.js';
import type { Router, RouterContext, Snapshot } from '../routers/router.js';
import type { Activity } from './phases.js';
import { routerContext } from './shift-plan.js';
import { addToLog, type ShiftState, type StepEntry } from './state.js';

/** The longest that a cancel, an abort or a dead target goes unnoticed. */
export const LONGEST_WAIT = 30 * SECOND;
export const POLL = 10 * SECOND;

export interface Wait {
  activity: Activity;
  ms: number;
}

/** One traffic step, for as long as one function call works on it. */
export class RunningStep<Order extends TrafficInput['order'] = TrafficInput['order']> {
  readonly order: Order;
  readonly analysis: TrafficInput['analysis'];
  readonly router: Router;
  readonly access: Access;
  readonly routerContext: RouterContext;
  /** When its latest read of the router began. */
  readAt = 0;

  constructor(
    readonly context: ControlContext,
    readonly run: RunRecord,
    readonly job: JobOrder,
    readonly state: ShiftState,
    readonly entry: StepEntry,
    /** It is cleaning up after the execution, and so may write although the run was stopped. */
    readonly settling = false,
  ) {
    const { input } = job.steps.find(({ id }) => id === entry.stepId) as Step<TrafficInput>;
    this.order = resolveReferences(input.order, job.scope) as Order;
    this.analysis = input.analysis;
    this.router = routerFor(this.order.routing);
    this.access = accessAs(context.host, job.account.roles.traffic, job.region);
    this.routerContext = routerContext(this.access, context.settings, this.order);
  }

  get now(): number {
    return this.context.host.clock.now();
  }

  read(): Promise<Snapshot> {
    this.readAt = this.now;
    return this.router.read(this.routerContext);
  }

  log(line: string): void {
    addToLog(this.entry, this.now, line);
  }

  succeed(result: StepResult): undefined {
    this.end({ status: 'succeeded', result });
  }

  fail(error: string, rolledBack?: boolean): undefined {
    this.log(error);
    this.end({ status: 'failed', error, rolledBack });
  }

  private end(outcome: StepProgress): void {
    this.entry.progress = { ...this.entry.progress, ...outcome, endedAt: isoTime(this.now) };
    this.entry.shift = undefined;
    this.state.data.requests.promotedBy = undefined;
  }
}
