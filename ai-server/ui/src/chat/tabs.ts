import { generateId } from 'ai';
import { Observable } from '../core/observable';
import { session } from '../core/session';
import { loadState, saveState } from '../core/session-storage';
import { parsePageContext } from '../launcher/lazy-elements';
import { ConversationController } from './conversation';

const tabsByAgent = new Map<string, Tabs>();
session.onUserChange(() => {
  tabsByAgent.forEach(tabs => tabs.conversations.forEach(conversation => conversation.close()));
  tabsByAgent.clear();
});

const hasContent = ({ isStored, messages, draft, uploads }: ConversationController): boolean =>
  isStored || Boolean(messages.length || draft || uploads.length);

/** The open conversations with one agent. They outlive the element, so a run keeps streaming while the dock is closed. */
export class Tabs extends Observable {
  conversations: ConversationController[] = [];
  active!: ConversationController;
  private ownerCaller = session.caller;
  private savedStateKey = '';

  static forAgent(agent: string): Tabs {
    const tabs = tabsByAgent.get(agent) ?? new Tabs(agent);
    tabsByAgent.set(agent, tabs);
    return tabs;
  }

  private constructor(private agent: string) {
    super();
    const { ids = [], active } = loadState<{ ids: string[]; active?: string }>(`tabs:${agent}`) ?? {};
    ids.forEach(id => this.open(id));
    this.open(active && ids.includes(active) ? active : undefined);
  }

  /** Without `id`, opens a new conversation. */
  open(id?: string): void {
    const isRequested = (conversation: ConversationController): boolean =>
      (id ? conversation.id === id : !conversation.isStored && !conversation.messages.length);
    let conversation = this.conversations.find(isRequested);
    if (!conversation) {
      conversation = new ConversationController(this.agent, id ?? generateId(), Boolean(id));
      conversation.subscribe(() => this.notify());
      this.conversations = [...this.conversations.filter(hasContent), conversation];
    }
    this.active = conversation;
    this.notify();
  }

  close(id: string): void {
    const index = this.conversations.findIndex(conversation => conversation.id === id);
    this.conversations[index]?.close();
    this.conversations = this.conversations.filter(conversation => conversation.id !== id);
    if (this.active.id === id) this.open((this.conversations[index] ?? this.conversations.at(-1))?.id);
    this.notify();
  }

  override notify(): void {
    const ids = this.conversations.filter(conversation => conversation.isStored).map(({ id }) => id);
    const stateKey = `${ids} ${this.active.id}`;
    if (stateKey !== this.savedStateKey && this.ownerCaller === session.caller) saveState(`tabs:${this.agent}`, { ids, active: this.active.id });
    this.savedStateKey = stateKey;
    super.notify();
  }
}

/** Sends `text` as the first message of a new conversation. */
export function startConversation(agent: string, text: string, pageContext: unknown): void {
  const tabs = Tabs.forAgent(agent);
  tabs.open();
  tabs.active.pageContext = parsePageContext(pageContext);
  void tabs.active.sendMessage({ text, files: [] });
}
