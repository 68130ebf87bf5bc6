import { callApi, encodePath } from '../core/api';
import { Observable } from '../core/observable';
import { session } from '../core/session';
import type { Action, Page } from '../core/types';

export const isUnresolved = ({ status }: Action): boolean => status === 'pending' || status === 'executing';
const getStatusRank = (action: Action): number => (action.status === 'pending' ? 0 : isUnresolved(action) ? 1 : 2);

/** A cache of each action's latest state, shared by all of its cards. */
class ActionStore extends Observable {
  /** Dispatches a `decision` event for each decision made in this page. */
  readonly decisions = new EventTarget();
  private actionsById = new Map<string, Action>();

  constructor() {
    super();
    session.onUserChange(() => this.actionsById.clear());
    document.addEventListener('ai-action', ({ detail }) => this.actionsById.has(detail.actionId) && this.reload(detail.actionId));
    document.addEventListener('ai-resync', () => [...this.actionsById.values()].filter(isUnresolved).forEach(({ id }) => this.reload(id)));
  }

  /** Returns the action, or the latest revision that replaced it. */
  getLatestRevision(id: string): Action | undefined {
    const action = this.actionsById.get(id);
    return (action?.revisedTo && this.getLatestRevision(action.revisedTo)) || action;
  }

  get pending(): Action[] {
    return [...this.actionsById.values()].filter(({ status }) => status === 'pending');
  }

  /** Stores an action from a chat stream. It can be stale, and the AI SDK's parser can have rounded a large integer. */
  upsert(action: Action): void {
    const cachedAction = this.actionsById.get(action.id);
    if (cachedAction && getStatusRank(cachedAction) >= getStatusRank(action)) return;
    this.storeAction(action);
    if (/\d{16}[,\]}]/.test(JSON.stringify(action))) void this.reload(action.id);
  }

  private storeAction(action: Action): void {
    const cachedAction = this.actionsById.get(action.id);
    if (cachedAction && getStatusRank(cachedAction) > getStatusRank(action)) return;
    this.actionsById.set(action.id, action);
    if (action.revisedTo && !this.actionsById.has(action.revisedTo)) void this.reload(action.revisedTo);
    this.notify();
  }

  /** Returns `undefined` if the user changed while the request was in flight. */
  private async fetchForCurrentUser<T>(...requestArguments: Parameters<typeof callApi>): Promise<T | undefined> {
    const caller = session.caller;
    const response = await callApi<T>(...requestArguments);
    return caller === session.caller ? response : undefined;
  }

  async load(id: string): Promise<void> {
    const action = await this.fetchForCurrentUser<Action>(encodePath`/actions/${id}`);
    if (action) this.storeAction(action);
  }

  reload(id: string): Promise<void> {
    return this.load(id).catch(() => {});
  }

  async loadPending(cursor = ''): Promise<void> {
    const page = await this.fetchForCurrentUser<Page<Action>>(encodePath`/actions?status=pending&limit=200&cursor=${cursor}`);
    page?.items.forEach(action => this.storeAction(action));
    if (page?.nextCursor) await this.loadPending(page.nextCursor);
  }

  /** On success or failure, the cached action is afterwards in sync with the server. */
  async decide(id: string, decision: 'confirm' | 'cancel' | 'revise', body: object = {}): Promise<void> {
    let isSynced = false;
    try {
      const action = await this.fetchForCurrentUser<Action>(encodePath`/actions/${id}/${decision}`, 'POST', body);
      if (action) this.storeAction(action);
      isSynced = action?.id === id;
    } finally {
      if (!isSynced) await this.reload(id);
      this.decisions.dispatchEvent(new CustomEvent('decision', { detail: this.actionsById.get(id)?.conversationId }));
    }
  }
}

export const actions = new ActionStore();
