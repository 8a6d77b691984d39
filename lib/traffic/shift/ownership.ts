import { PermanentError } from '../../base/errors.js';
import type { DeploymentRef } from '../../model/run.js';
import type { ControlContext } from '../../store/context.js';
import type { Writer } from '../../store/store.js';
import type { Key } from '../../store/table.js';
import type { Router } from '../routers/router.js';

export const ownerKey = (routerKey: string): Key => ({ pk: `ROUTE#${routerKey}`, sk: 'OWNER' });

export function ownedBy({ label }: Router, { target, name }: DeploymentRef): PermanentError {
  return new PermanentError(
    `${label} belongs to the deployment ${name} in the target ${target}.`,
    `Change it there, or destroy or release ${name} first.`,
  );
}

/** A name or rule has one owner from its first step until it is removed or released. Throws PermanentError. */
export async function takeOwnership({ store }: ControlContext, ref: Writer, router: Router): Promise<void> {
  const owner = await store.claimOwnership(ownerKey(router.key), ref);
  if (owner) throw ownedBy(router, owner);
}
