import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../lib/base/time.js';
import { ServiceError } from '../../../lib/sandbox/core/world.js';
import { FAULTS, stop, throttled } from '../../faults/injector.js';
import { rootOf } from '../../faults/requests.js';
import { Watch } from '../../faults/watch.js';
import { applied, scenario } from '../../support/sandbox.js';
import { breakGlass } from './break-glass-command.js';
import { LISTENER, liveRule, rule, weightsIn } from './listener.js';
import { BLUE, control, isRouterWrite, liveWeights, loseTargets, QUICK, sharesOf, www } from './support.js';

const ROUTERS = {
  'Route 53': {
    blue: BLUE,
    green: www(QUICK),
    weights: liveWeights,
  },
  'a listener rule': {
    blue: rule({ blue: 100, green: 0 }),
    green: rule({ blue: 0, green: 100 }),
    weights: (s) => (liveRule(s) ? weightsIn(liveRule(s).actions) : {}),
  },
};

/** Stops the run as its traffic function sends its first write. `delay` then gets each request of that invocation. */
function stopAtWrite(s, delay): Watch {
  const watch = new Watch();
  let straggler;
  s.world.interceptors.push(async (request, proceed) => {
    if (isRouterWrite(request) && !straggler) {
      straggler = rootOf(request);
      await stop(s.world);
    }
    return straggler && rootOf(request) === straggler ? delay(request, proceed) : proceed();
  });
  watch.attach(s);
  return watch;
}

const slow = (s, ms, isSlow) => async (request, proceed) => {
  if (isSlow(request)) await s.world.clock.sleep(ms);
  return proceed();
};

describe.each(Object.entries(ROUTERS))('a function that outlives its execution, on %s', (_name, router) => {
  const { blue, green, weights } = router;

  it.each([
    ['goes on', () => undefined],
    ['dies', (request) => rootOf(request).kill()],
  ])('has its late write undone within seconds, if it then %s', async (_then, afterwards) => {
    const s = await applied(blue);
    let soonAfter: Promise<unknown> | undefined;
    const watch = stopAtWrite(s, async (request, proceed) => {
      if (soonAfter) afterwards(request);
      if (soonAfter || !isRouterWrite(request)) return proceed();
      await s.world.clock.sleep(20 * SECOND);
      soonAfter = s.world.clock.sleep(8 * SECOND).then(() => weights(s));
      return proceed();
    });
    const { status } = await s.apply(green);
    await s.advance(MINUTE);
    expect([status, await soonAfter, watch.violations]).toEqual(['cancelled', { blue: 100, green: 0 }, []]);
  });

  it('does not take the next run’s write for its own', async () => {
    const s = scenario();
    const watch = stopAtWrite(
      s,
      slow(s, 70 * SECOND, ({ operation }) => operation === 'PutItem'),
    );
    const statuses = [(await s.apply(blue)).status, (await s.apply(blue)).status];
    await s.advance(5 * MINUTE);
    expect([statuses, weights(s).blue, watch.violations]).toEqual([['cancelled', 'succeeded'], 100, []]);
  });

  it('stops repeating a throttled write before the lock is free', async () => {
    const s = await applied(blue);
    let refusals = 0;
    const watch = stopAtWrite(s, async (request, proceed) => {
      if (!isRouterWrite(request) || ++refusals > 5) return proceed();
      await s.world.clock.sleep(14 * SECOND);
      throw new ServiceError('Throttling', 'Rate exceeded');
    });
    const { status } = await s.apply(green);
    await s.advance(5 * MINUTE);
    expect([status, weights(s), watch.violations]).toEqual(['cancelled', { blue: 100, green: 0 }, []]);
  });

  it('cannot remove the routes that the next run has found in place', async () => {
    const s = await applied(blue);
    const watch = stopAtWrite(s, slow(s, 20 * SECOND, isRouterWrite));
    const statuses = [(await s.destroy('www')).status, (await s.apply(blue)).status];
    await s.advance(5 * MINUTE);
    expect([statuses, weights(s).blue, watch.violations]).toEqual([['cancelled', 'succeeded'], 100, []]);
  });
});

it('a late write that changed only a rule’s conditions is undone too', async () => {
  const s = await applied(rule({ blue: 1 }));
  const { conditions } = structuredClone(liveRule(s));
  const watch = stopAtWrite(s, slow(s, 20 * SECOND, isRouterWrite));
  const { status } = await s.apply(rule({ blue: 1 }, { paths: ['/new'] }));
  await s.advance(5 * MINUTE);
  expect([status, liveRule(s).conditions, watch.violations]).toEqual(['cancelled', conditions, []]);
});

describe('a late write to a rule is undone', () => {
  const { blue, green, weights } = ROUTERS['a listener rule'];

  it.each([
    ['goes on', () => undefined],
    ['dies', (request) => rootOf(request).kill()],
    ['cannot write', (request) => isRouterWrite(request) && throttled()],
  ])('and the run says so, if the finalizer that first restored the weights %s', async (_then, strike) => {
    const s = await applied(blue);
    const watch = stopAtWrite(s, slow(s, 22 * SECOND, isRouterWrite));
    let finalizer: unknown;
    let writes = 0;
    s.world.interceptors.push(async (request, proceed) => {
      if (writes >= 2 && rootOf(request) === finalizer) await strike(request);
      if (isRouterWrite(request) && ++writes === 1) finalizer = rootOf(request);
      return proceed();
    });
    const run = await s.apply(green);
    expect([weights(s), sharesOf(run).at(-1), watch.violations]).toEqual([{ blue: 100, green: 0 }, 0, []]);
    expect(run.steps[0].error).toContain('back at blue 100, green 0');
  });

  it.each([
    ['stopped', (s) => stop(s.world)],
    ['aborted', (s, run) => control(s, run, 'abort')],
    ['left alone', () => undefined],
  ])('if it lands after break-glass, in a run that is %s', async (_how, end) => {
    const s = await applied(blue);
    let writes = 0;
    s.world.interceptors.push(slow(s, 32 * SECOND, (request) => isRouterWrite(request) && ++writes === 2));
    const run = await s.start(green);
    await s.until(() => writes === 2);
    await s.world.clock.run(Promise.resolve(end(s, run)));
    await s.advance(8 * SECOND);
    const { status } = await breakGlass(s, ['30', '--listener-arn', LISTENER], { answer: 'y' });
    await s.wait(run);
    await s.advance(5 * MINUTE);
    expect([status, weights(s)]).toEqual([0, { blue: 100, green: 0 }]);
  });
});

it('a function writes nothing once its job has been recorded, although only the shift’s execution was stopped', async () => {
  const s = await applied(BLUE);
  let resume: (() => void) | undefined;
  s.world.interceptors.push(async (request, proceed) => {
    const isShift = rootOf(request)?.name?.endsWith('-traffic');
    if (!resume && isShift && request.operation === 'ListResourceRecordSets') {
      await new Promise<void>((resolve) => {
        resume = resolve;
        stop(s.world, 'traffic');
      });
    } else if (resume && request.operation === 'PutEvents') {
      // The run is about to end, and still holds its lock.
      resume();
      await s.world.clock.sleep(3 * SECOND);
    }
    return proceed();
  });
  const { status } = await s.apply(www(QUICK));
  await s.advance(5 * MINUTE);
  expect([status, liveWeights(s)]).toEqual(['failed', { blue: 100, green: 0 }]);
});

describe('while a write window is open', () => {
  const { blue, weights } = ROUTERS['a listener rule'];
  const green = rule({ blue: 0, green: 100 }, undefined, { interval: '5m' });

  it('a canary that loses its targets is still rolled back at the next look', async () => {
    const s = await applied(blue);
    let writes = 0;
    s.world.interceptors.push((request, proceed) =>
      isRouterWrite(request) && ++writes === 1 ? FAULTS['crash-before'].strike(request) : proceed(),
    );
    const run = await s.start(green);
    await s.until(() => weights(s).green === 10);
    loseTargets(s, 'green');
    await s.advance(20 * SECOND);
    expect([weights(s), (await s.wait(run)).status]).toEqual([{ blue: 100, green: 0 }, 'rolled-back']);
  });

  it('an answer that is out of date is not taken for a late write', async () => {
    const s = await applied(blue);
    stopAtWrite(s, (request, proceed) => FAULTS['crash-after'].strike(request, proceed));
    let writes = 0;
    let stale: unknown;
    s.world.interceptors.push(async (request, proceed) => {
      if (isRouterWrite(request)) writes++;
      if (request.operation !== 'DescribeRules') return proceed();
      const answer = (writes === 2 && stale) || (await proceed());
      stale = writes === 1 && structuredClone(answer);
      return answer;
    });
    expect([sharesOf(await s.apply(green)), writes]).toEqual([[10, 0], 2]);
  });
});
