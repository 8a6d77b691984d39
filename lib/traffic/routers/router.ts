import type { HttpHandlerOptions } from '@smithy/types';
import type { JsonObject } from '../../base/json.js';
import type { Access } from '../../ports/access.js';
import type { Endpoint } from '../endpoints.js';
import type { Notes } from './notes.js';
export interface Side {
  name: string;
  weight: number;
  endpoint: Endpoint;
}

/** One weighted record, or one target group of a rule. */
export interface Route {
  name: string;
  weight: number;
  address: string;
  /** A record's type. A side has one route of each. */
  family?: string;
  /** Whatever else it takes to write it again. */
  details?: JsonObject;
}

/** All that a router controls, as JSON in one fixed form, so that equal route sets compare equal. */
export interface RouteSet {
  routes: Route[];
  /** What the routes share, such as a rule's conditions. */
  settings?: JsonObject;
}

export interface Snapshot {
  routeSet: RouteSet;
  notes: Notes;
  /** Why the routes cannot be taken over. With `foreign`, they are another control plane's and must not be removed. */
  obstacle?: { problem: string; next: string; foreign?: true; unweighted?: true };
  /**
   * Writes the whole route set in one atomic call, and fails if the router can tell that it has changed since this
   * snapshot. Resolves to an id for `inEffect`, if the change takes time. `notes` are written in the same call if
   * the router can do that, and otherwise first.
   */
  replace(routeSet: RouteSet, notes?: Notes, options?: HttpHandlerOptions): Promise<string | undefined>;
}

export interface RouterContext {
  access: Access;
  /** The control plane that writes. Break-glass has none, and leaves the owner as it is. */
  owner?: string;
  /** The sides' names, for a router that stores only addresses. */
  known: { name: string; address?: string }[];
}

export interface Router {
  /** It is unique across accounts, and names both the claim of ownership and the record. */
  key: string;
  /** The step's name. */
  label: string;
  /** The router stores no names, so a side whose address changes counts as a new side. */
  knowsSidesByAddress: boolean;
  /** Notes and weights are two writes, so either may be there without the other. */
  writesNotesApart: boolean;
  /** The error that `read` ends with once the zone or listener itself is gone. */
  goneError: string;
  read(context: RouterContext): Promise<Snapshot>;
  /** Computes the route set that has exactly these sides. What the spec leaves open is kept from `base`. */
  arrange(sides: Side[], base: RouteSet): RouteSet;
  /** For a router that checks only attached sides: computes a route set that attaches them and moves no traffic. */
  stage?(sides: Side[], live: RouteSet): RouteSet;
  /** For a router on which a weight of 0 may not stop a side's traffic: the route set without such sides. */
  withoutIdle?(routeSet: RouteSet): RouteSet;
  /** Whether a write has reached the router's servers. `id` is unknown if the answer to the write was lost. */
  inEffect(access: Access, change: { id?: string; ageMs: number }): Promise<boolean>;
  /** How long clients go on using the route set after it has been replaced. */
  cacheMs(routeSet: RouteSet): number;
}
