import { Conflict } from '../../base/errors.js';
import { SECOND } from '../../base/time.js';
import type { DeploymentRef, RunRecord } from '../../model/run.js';
import type { ControlContext } from '../../store/context.js';
import { activeRun, lockedBy, takeLock } from '../recovery/lock.js';
import { requireDeployment } from '../views/deployment-views.js';
import { launch, newRun } from './start.js';

/** Forgets a deployment and its schedules, and touches nothing that it made. It is a run with no steps. */
export async function releaseDeployment(
  context: ControlContext,
  ref: DeploymentRef,
  caller: string,
): Promise<RunRecord> {
  // The loop repeats only if another run takes the lock meanwhile.
  for (;;) {
    const deployment = await requireDeployment(context, ref);
    const holder = await activeRun(context, deployment);
    if (holder && holder.operation !== 'release') throw await lockedBy(context, holder);
    // A release ends within its request, which is too short to wait out a write window.
    const seconds = Math.ceil(((deployment.schedulerUnansweredUntil ?? 0) - context.host.clock.now()) / SECOND);
    if (seconds > 0)
      throw new Conflict(`A change to a schedule of ${ref.name} is still under way. Try again in ${seconds} s.`);
    if (holder) return launch(context, holder);
    const run = newRun(context, deployment, { operation: 'release', requestHash: '', specKey: '', startedBy: caller });
    if (await takeLock(context, run, deployment)) return launch(context, run);
  }
}
