import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../lib/base/time.js';
import { ServiceError } from '../../../lib/sandbox/core/world.js';
import { stop } from '../../faults/injector.js';
import { rootOf } from '../../faults/requests.js';
import { Watch } from '../../faults/watch.js';
import { applied, scenario } from '../../support/sandbox.js';
import { liveRule, rule, weightsIn } from './listener.js';
import { BLUE, liveWeights, QUICK, www } from './support.js';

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

const isWrite = ({ operation }) => /^(ChangeResourceRecordSets|(Create|Modify|Delete)Rule)$/.test(operation);

/** Stops the run as its traffic function sends its first write. `delay` then gets each request of that invocation. */
function stopAtWrite(s, delay): Watch {
  const watch = new Watch();
  let straggler;
  s.world.interceptors.push(async (request, proceed) => {
    if (isWrite(request) && !straggler) {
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
      if (soonAfter || !isWrite(request)) return proceed();
      await s.world.clock.sleep(20 * SECOND);
      soonAfter = s.world.clock.sleep(6 * SECOND).then(() => weights(s));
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
      if (!isWrite(request) || ++refusals > 5) return proceed();
      await s.world.clock.sleep(14 * SECOND);
      throw new ServiceError('Throttling', 'Rate exceeded');
    });
    const { status } = await s.apply(green);
    await s.advance(5 * MINUTE);
    expect([status, weights(s), watch.violations]).toEqual(['cancelled', { blue: 100, green: 0 }, []]);
  });

  it('cannot remove the routes that the next run has found in place', async () => {
    const s = await applied(blue);
    const watch = stopAtWrite(s, slow(s, 20 * SECOND, isWrite));
    const statuses = [(await s.destroy('www')).status, (await s.apply(blue)).status];
    await s.advance(5 * MINUTE);
    expect([statuses, weights(s).blue, watch.violations]).toEqual([['cancelled', 'succeeded'], 100, []]);
  });
});

it('a late write that changed only a rule’s conditions is undone too', async () => {
  const s = await applied(rule({ blue: 1 }));
  const { conditions } = structuredClone(liveRule(s));
  const watch = stopAtWrite(s, slow(s, 20 * SECOND, isWrite));
  const { status } = await s.apply(rule({ blue: 1 }, { paths: ['/new'] }));
  await s.advance(5 * MINUTE);
  expect([status, liveRule(s).conditions, watch.violations]).toEqual(['cancelled', conditions, []]);
});
