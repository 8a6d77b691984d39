import { errorMessage, PermanentError, unless } from '../../base/errors.js';
import { isPermanent } from '../errors.js';
import type { RemovalOrder } from '../orders.js';
import { ownerKey, takeOwnership } from './ownership.js';
import { POLL, type RunningStep, type Wait } from './running-step.js';
import { withoutOwned } from './shift-plan.js';
import { writeInWindow } from './windows.js';

async function finish(step: RunningStep<RemovalOrder>, warning?: string): Promise<undefined> {
  await step.context.store.dropOwnership(ownerKey(step.router.key), step.run);
  return step.succeed({ warnings: warning ? [warning] : undefined });
}

async function removeRoutes(step: RunningStep<RemovalOrder>): Promise<Wait | undefined> {
  const { context, run, entry, order, router } = step;
  await takeOwnership(context, run, router);
  const snapshot = await unless(router.goneError, step.read());
  if (!snapshot) return finish(step);
  if (snapshot.obstacle?.foreign) throw new PermanentError(snapshot.obstacle.problem, '');
  const rest = withoutOwned(snapshot.routeSet, order.former);
  const others = [...new Set(rest.routes.map(({ name }) => name))].join(', ');
  const warning = others
    ? `${router.label} still routes to ${others}, which ekstage has no record of making.`
    : undefined;
  if (rest === snapshot.routeSet && others) return finish(step, warning);
  entry.removal = {
    id: await writeInWindow(step, snapshot, rest, { before: null }),
    sentAt: step.now,
    cacheMs: router.cacheMs(snapshot.routeSet),
    warning,
  };
  step.log(`Removed ${snapshot.routeSet.routes.length - rest.routes.length} routes from ${router.label}`);
  return { activity: 'propagation', ms: POLL };
}

/** Takes what a deployment made out of a name or rule, and waits until clients have stopped using it. */
export async function advanceRemoval(step: RunningStep<RemovalOrder>): Promise<Wait | undefined> {
  const { entry, router, access, now } = step;
  const { removal } = entry;
  if (!removal) {
    try {
      return await removeRoutes(step);
    } catch (error) {
      if (error instanceof PermanentError) return finish(step, `${router.label} was left as it is: ${error.problem}`);
      if (isPermanent(error)) return step.fail(errorMessage(error));
      throw error;
    }
  }
  if (removal.until === undefined) {
    const done = await router.inEffect(access, { id: removal.id, ageMs: now - removal.sentAt });
    if (!done) return { activity: 'propagation', ms: POLL };
    removal.until = now + removal.cacheMs;
  }
  return now < removal.until ? { activity: 'drain', ms: removal.until - now } : finish(step, removal.warning);
}
