import {
  type AttributeValue,
  DeleteItemCommand,
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  UpdateItemCommand,
  type UpdateItemOutput,
} from '@aws-sdk/client-dynamodb';
import { unless } from '../base/errors.js';
import { hashJson } from '../base/json.js';
import type { Aws } from '../ports/aws.js';
import { decode, formatAfter, MIGRATIONS, parseJson, type Schema } from './format.js';

/** Both are strings. The table has no index. */
export const TABLE_KEYS = { partition: 'pk', sort: 'sk' } as const;

export interface Key {
  pk: string;
  sk: string;
}

export interface PageRequest {
  limit: number;
  cursor?: string;
}

export interface Page<Item> {
  items: Item[];
  cursor?: string;
}

/** Returns the new value, null to delete the item, or undefined to leave it. It may run twice for one write. */
export type Edit<Value> = (current: Value | undefined) => Value | null | undefined;

/** Is told of an item that cannot be read. A listing that is given one goes on without that item. */
export type OnUnreadable = (error: unknown) => void;

type Item = Record<string, AttributeValue>;

// Each lost race means that another writer finished, and an item has only a handful of writers.
const MAX_RACES = 25;

const keyItem = ({ pk, sk }: Key): Item => ({ pk: { S: pk }, sk: { S: sk } });

/** If every item began at 1, a write that is delayed would pass for an item that was deleted and made anew meanwhile. */
const firstVersion = (value: unknown): number => Number.parseInt(hashJson(value).slice(0, 10), 16);

/** JSON values in DynamoDB. Reads are consistent, and every write is conditional on the version that was read. */
export class Table {
  constructor(
    private readonly aws: Aws,
    private readonly name: string,
    private readonly migrations = MIGRATIONS,
  ) {}

  private get client(): DynamoDBClient {
    return this.aws.client(DynamoDBClient);
  }

  private async read(key: Key): Promise<Item | undefined> {
    const command = new GetItemCommand({ TableName: this.name, Key: keyItem(key), ConsistentRead: true });
    return (await this.client.send(command)).Item;
  }

  private decode<Value>({ pk, sk, format, data }: Item, schema: Schema<Value>): Value {
    const where = `The record ${pk?.S} ${sk?.S}`;
    const read = (): unknown => parseJson(data?.S ?? 'null', where);
    return decode({ where, key: sk?.S ?? '', format: Number(format?.N), read }, schema, this.migrations);
  }

  async get<Value>(key: Key, schema: Schema<Value>): Promise<Value | undefined> {
    const item = await this.read(key);
    return item && this.decode(item, schema);
  }

  /** Compare and swap. Resolves to the value that the item then has. */
  async update<Value>(key: Key, schema: Schema<Value>, edit: Edit<NoInfer<Value>>): Promise<Value | undefined> {
    for (let race = 0; race < MAX_RACES; race++) {
      const item = await this.read(key);
      const current = item && this.decode(item, schema);
      const next = edit(current);
      if (next === undefined || (next === null && !item)) return current;
      if (await unless('ConditionalCheckFailedException', this.write(key, item?.version, next)))
        return next ?? undefined;
    }
    throw new Error(`The record ${key.pk} ${key.sk} keeps changing. Try again.`);
  }

  private write(key: Key, version: AttributeValue | undefined, value: unknown): Promise<object> {
    const condition = version
      ? { ConditionExpression: 'version = :read', ExpressionAttributeValues: { ':read': version } }
      : { ConditionExpression: 'attribute_not_exists(pk)' };
    if (value === null) {
      return this.client.send(new DeleteItemCommand({ TableName: this.name, Key: keyItem(key), ...condition }));
    }
    const Item = {
      ...keyItem(key),
      format: { N: String(formatAfter(this.migrations)) },
      version: { N: String(version ? Number(version.N) + 1 : firstVersion(value)) },
      data: { S: JSON.stringify(value) },
    };
    return this.client.send(new PutItemCommand({ TableName: this.name, Item, ...condition }));
  }

  /**
   * Resolves to a time from `now` on, at least `gap` after any that was given before. A thousand callers may ask at
   * once, which compare and swap could not serve, so DynamoDB does the adding.
   */
  async takeTurn(key: Key, now: number, gap: number): Promise<number> {
    const update = (UpdateExpression: string, ConditionExpression: string): Promise<UpdateItemOutput | undefined> => {
      const command = new UpdateItemCommand({
        TableName: this.name,
        Key: keyItem(key),
        UpdateExpression,
        ConditionExpression,
        ExpressionAttributeValues: { ':now': { N: String(now) }, ':gap': { N: String(gap) } },
        ReturnValues: 'UPDATED_NEW',
      });
      return unless('ConditionalCheckFailedException', this.client.send(command));
    };
    // The time only rises, so once it is past `now` the second condition holds.
    const taken =
      (await update('SET freeAt = :now + :gap', 'attribute_not_exists(freeAt) OR freeAt <= :now')) ??
      (await update('SET freeAt = freeAt + :gap', 'freeAt > :now'));
    const freeAt = taken?.Attributes?.freeAt?.N;
    if (!freeAt) throw new Error(`The record ${key.pk} ${key.sk} keeps changing. Try again.`);
    return Number(freeAt) - gap;
  }

  /** Items whose sort key starts with `prefix.sk`. The cursor is the rest of the last sort key. */
  async page<Value>(
    prefix: Key,
    schema: Schema<Value>,
    request: Partial<PageRequest> & { onUnreadable?: OnUnreadable },
    order: 'asc' | 'desc' = 'asc',
  ): Promise<Page<Value>> {
    const { Items = [], LastEvaluatedKey } = await this.client.send(
      new QueryCommand({
        TableName: this.name,
        KeyConditionExpression: 'pk = :pk AND begins_with(sk, :sk)',
        ExpressionAttributeValues: { ':pk': { S: prefix.pk }, ':sk': { S: prefix.sk } },
        ConsistentRead: true,
        ScanIndexForward: order === 'asc',
        Limit: request.limit,
        ExclusiveStartKey: request.cursor ? keyItem({ pk: prefix.pk, sk: prefix.sk + request.cursor }) : undefined,
      }),
    );
    const items = Items.flatMap((item) => {
      try {
        return [this.decode(item, schema)];
      } catch (error) {
        if (!request.onUnreadable) throw error;
        request.onUnreadable(error);
        return [];
      }
    });
    return { items, cursor: LastEvaluatedKey?.sk?.S?.slice(prefix.sk.length) };
  }

  async all<Value>(prefix: Key, schema: Schema<Value>, onUnreadable?: OnUnreadable): Promise<Value[]> {
    const items: Value[] = [];
    let cursor: string | undefined;
    do {
      const page = await this.page(prefix, schema, { cursor, onUnreadable });
      items.push(...page.items);
      cursor = page.cursor;
    } while (cursor);
    return items;
  }
}
