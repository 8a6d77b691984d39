import { sameJson } from '../../base/json.js';
import { syncSchedulesOf } from '../../engine/workflow/schedules.js';
import { FLEETS, type RolloutRecord } from '../../model/rollout.js';
import type { ControlContext } from '../../store/context.js';
import { forEachMember } from '../for-each-member.js';
import type { FleetPlan } from '../records.js';
import { updateHeldFleet } from './execution.js';

/** Makes an apply's members, rules and schedules the fleet's own. No cluster changes here. Safe to repeat. */
export async function adoptSpec(context: ControlContext, rollout: RolloutRecord, plan: FleetPlan): Promise<void> {
  const { store } = context;
  const { name, rolloutId } = rollout;
  await forEachMember(plan.leaving, (member) =>
    store.updateDeployment(member, (now) => (now?.fleet?.name === name ? { ...now, fleet: undefined } : undefined)),
  );
  // A member that does not exist yet joins when its run starts.
  await forEachMember(plan.members, ({ labels, ...member }) =>
    store.updateDeployment(member, (now) => {
      const isFree = now?.exists && (now.fleet?.name ?? name) === name;
      return isFree && !sameJson(now.fleet?.labels, labels)
        ? { ...now, fleet: { ...now.fleet, name, labels } }
        : undefined;
    }),
  );
  const fleet = await updateHeldFleet(context, rollout, () => ({ applied: rolloutId }));
  await syncSchedulesOf(context, { target: FLEETS, name, schedules: fleet?.schedules }, plan.fleet.schedules, (edit) =>
    updateHeldFleet(context, rollout, edit),
  );
}
