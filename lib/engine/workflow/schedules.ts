import {
  CreateScheduleCommand,
  type CreateScheduleInput,
  DeleteScheduleCommand,
  SchedulerClient,
  UpdateScheduleCommand,
} from '@aws-sdk/client-scheduler';
import { unless } from '../../base/errors.js';
import { hashJson } from '../../base/json.js';
import { HOUR, SECOND } from '../../base/time.js';
import type { DeploymentRecord } from '../../model/deployment.js';
import type { DeploymentRef, RunRecord } from '../../model/run.js';
import { nameOf, summaryOf } from '../../planner/schedules.js';
import type { Host } from '../../ports/host.js';
import { type WriteWindow, writeWindow } from '../../ports/write-window.js';
import { arns, names } from '../../settings/names.js';
import type { Schedule } from '../../spec/kinds/schedule.js';
import { periodMs, scheduleExpression } from '../../spec/schedule-expression.js';
import type { ControlContext } from '../../store/context.js';
import { isPermanent } from '../../traffic/errors.js';

/** What a schedule delivers. */
export interface ScheduleEvent extends DeploymentRef {
  schedule: string;
  action: Schedule['action'];
  /** The same for every delivery of one firing. */
  scheduledTime: string;
  /** A drift check that has waited for its turn. */
  inTurn?: boolean;
}

/** What is not delivered within this time goes to the dead-letter queue, so that no destroy starts hours late. */
export const DELIVERY_TIME = HOUR;

/** At most 64 characters. The hash keeps apart what the shortened names would not. */
function schedulerName({ target, name }: DeploymentRef, schedule: string): string {
  const readable = `${name.slice(0, 32)}.${schedule.slice(0, 20)}`.replace(/[^\w.-]/g, '-');
  return `${readable}.${hashJson([target, name, schedule]).slice(0, 10)}`;
}

function schedulerInput(
  { host, settings }: ControlContext,
  { target, name }: DeploymentRef,
  schedule: Schedule,
): CreateScheduleInput {
  const event: ScheduleEvent = {
    target,
    name,
    schedule: nameOf(schedule),
    action: schedule.action,
    scheduledTime: '<aws.scheduler.scheduled-time>',
  };
  return {
    Name: schedulerName(event, event.schedule),
    GroupName: names.scheduleGroup(settings.name),
    ScheduleExpression: scheduleExpression(schedule),
    ScheduleExpressionTimezone: schedule.timeZone,
    // Without a start date, a schedule with a rate fires as soon as it is made, even one that destroys.
    StartDate: schedule.rate ? new Date(host.clock.now() + periodMs(schedule.rate)) : undefined,
    FlexibleTimeWindow: { Mode: 'OFF' },
    Target: {
      Arn: arns.function(settings, 'schedule'),
      RoleArn: arns.role(settings, 'scheduler'),
      Input: JSON.stringify(event),
      RetryPolicy: { MaximumRetryAttempts: 5, MaximumEventAgeInSeconds: DELIVERY_TIME / SECOND },
      DeadLetterConfig: { Arn: arns.deadLetterQueue(settings) },
    },
  };
}

/** What the record of a deployment or a fleet says of its schedules. */
type Recorded = Pick<DeploymentRecord, 'schedules' | 'schedulerUnansweredUntil'>;
/** Merges the edit's result into that record, and throws LockLost unless the caller holds its lock. */
type UpdateRecord = (edit: (now: Recorded) => Recorded) => Promise<unknown>;

export async function syncSchedules(context: ControlContext, run: RunRecord, schedules: Schedule[]): Promise<void> {
  const { store } = context;
  await syncSchedulesOf(context, await store.checkFence(run), schedules, (edit) =>
    store.updateLocked(run, (now) => ({ ...now, ...edit(now) })),
  );
}

/**
 * Waits out any write that may still land, and opens a window for the next unless it has become needless. The schedule
 * is recorded before it is written, so that a later run can still write or remove it after a crash.
 */
async function beginWrite(
  { clock }: Host,
  update: UpdateRecord,
  name: string,
  summary: string | undefined,
): Promise<WriteWindow | undefined> {
  for (;;) {
    let window: WriteWindow | undefined;
    let wait = 0;
    await update(({ schedules, schedulerUnansweredUntil = 0 }) => {
      // The edit runs again if the answer to its write was lost.
      if (window?.until === schedulerUnansweredUntil) return {};
      const isDone = schedules?.[name] === summary;
      wait = isDone ? 0 : schedulerUnansweredUntil - clock.now();
      window = isDone || wait > 0 ? undefined : writeWindow(clock);
      return window
        ? { schedules: { ...schedules, [name]: 'unconfirmed' }, schedulerUnansweredUntil: window.until }
        : {};
    });
    if (wait <= 0) return window;
    await clock.sleep(wait);
  }
}

async function writeSchedule(
  context: ControlContext,
  owner: DeploymentRef,
  name: string,
  schedule: Schedule | undefined,
  { options }: WriteWindow,
): Promise<void> {
  const scheduler = context.host.cloud.connect().client(SchedulerClient);
  if (schedule) {
    const input = schedulerInput(context, owner, schedule);
    const created = await unless('ConflictException', scheduler.send(new CreateScheduleCommand(input), options));
    if (!created) await scheduler.send(new UpdateScheduleCommand(input), options);
  } else {
    const input = { Name: schedulerName(owner, name), GroupName: names.scheduleGroup(context.settings.name) };
    await unless('ResourceNotFoundException', scheduler.send(new DeleteScheduleCommand(input), options));
  }
}

/** Makes EventBridge Scheduler hold exactly these schedules for a deployment or a fleet. */
export async function syncSchedulesOf(
  context: ControlContext,
  owner: Pick<DeploymentRecord, 'target' | 'name' | 'schedules'>,
  schedules: Schedule[],
  update: UpdateRecord,
): Promise<void> {
  const wanted = new Map(schedules.map((schedule) => [nameOf(schedule), schedule]));
  const recorded = new Map(Object.entries(owner.schedules ?? {}));
  for (const name of new Set([...wanted.keys(), ...recorded.keys()])) {
    const schedule = wanted.get(name);
    const summary = schedule && summaryOf(schedule);
    const window = recorded.get(name) !== summary && (await beginWrite(context.host, update, name, summary));
    if (!window) continue;
    const closed = ({ schedulerUnansweredUntil: until }: Recorded): Recorded =>
      until === window.until ? { schedulerUnansweredUntil: undefined } : {};
    try {
      await writeSchedule(context, owner, name, schedule, window);
    } catch (error) {
      if (isPermanent(error)) await update(closed);
      throw error;
    }
    await update((now) => {
      const { [name]: _unconfirmed, ...others } = now.schedules ?? {};
      return { ...closed(now), schedules: summary ? { ...others, [name]: summary } : others };
    });
  }
}
