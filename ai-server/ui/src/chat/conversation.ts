import { AbstractChat, type ChatState, DefaultChatTransport, type FileUIPart, type UIMessage } from 'ai';
import { actions, isUnresolved } from '../actions/store';
import { ApiError, callApi, encodePath, getErrorMessage, sendRequest, settings } from '../core/api';
import { Observable } from '../core/observable';
import { session } from '../core/session';
import type { Action, Card, Conversation } from '../core/types';
import { strings } from '../shared/strings';
import type { Upload } from './upload';

export type Message = UIMessage<{ stopReason?: string }, { aiui: Card }>;
export type Part = Message['parts'][number];

export interface Draft {
  text: string;
  files: FileUIPart[];
}

interface TranscriptPage {
  conversation: Conversation;
  messages: Message[];
  running?: boolean;
  nextCursor?: string;
}

const POLL_INTERVAL_MS = 1500;

export const getPartAction = (part: Part): Action | undefined =>
  part.type === 'data-aiui' && part.data.componentId === 'approval' ? (part.data.payload as Action) : undefined;

export const isToolCall = (part: Part): part is Extract<Part, { type: `tool-${string}` }> => part.type.startsWith('tool-');

function storePartAction(part: Part): void {
  const action = getPartAction(part);
  if (action) actions.upsert(action);
}

class ChatClient extends AbstractChat<Message> {}

/** One conversation on the AI SDK's client. Decisions are sent over REST, and the run is then resumed. */
export class ConversationController extends Observable {
  title = '';
  model = '';
  pageContext: unknown;
  /** The unsent text and attachments in the composer. */
  draft = '';
  uploads: Upload[] = [];
  /** The ids of messages that the server did not accept. */
  unsentMessageIds = new Set<string>();
  errorMessage?: string;
  isLoading = false;
  earlierCursor?: string;
  /** Whether the conversation exists on the server. */
  isStored: boolean;
  private hasRemoteRun = false;
  private isClosed = false;
  private isStarting = false;
  /** The operation to retry, if the failure was not that of a run. */
  private retryOperation?: () => Promise<void>;
  private hasLocalDecision = false;
  private client: ChatClient;

  constructor(agent: string, readonly id: string, isStored: boolean) {
    super();
    this.isStored = isStored;
    const transport = new DefaultChatTransport<Message>({
      api: `${settings.api}/chat`,
      fetch: sendRequest,
      prepareSendMessagesRequest: ({ trigger, messageId, messages }) => {
        const chatOptions = { agent, pageContext: this.pageContext ?? undefined, model: this.model || undefined };
        return { body: { ...chatOptions, id, trigger, messageId, messages: messages.slice(-1) } };
      },
    });
    this.client = new ChatClient({
      id,
      transport,
      state: this.createState(),
      onData: storePartAction,
      onError: error => (this.errorMessage = error instanceof TypeError ? strings.interrupted : error.message),
      onFinish: ({ isAbort, isError, finishReason }) => {
        if (this.client.lastMessage?.role === 'assistant') this.unsentMessageIds.delete(this.messages.at(-2)?.id ?? '');
        if (!isAbort && !isError && !finishReason) this.errorMessage = strings.interrupted;
        setTimeout(() => this.resumeAfterDecision());
      },
    });
    actions.decisions.addEventListener('decision', this.onDecision);
    if (isStored) void this.loadTranscript();
  }

  /** Any write to the state notifies subscribers. The client mutates messages in place, so each update is copied. */
  private createState(): ChatState<Message> {
    const cloneMessage = (message: Message): Message => ({ ...message, parts: message.parts.map(part => ({ ...part })) });
    const state: ChatState<Message> = new Proxy<ChatState<Message>>({
      status: 'ready',
      error: undefined,
      messages: [],
      pushMessage: message => (state.messages = [...state.messages, cloneMessage(message)]),
      popMessage: () => (state.messages = state.messages.slice(0, -1)),
      replaceMessage: (index, message) => (state.messages = state.messages.with(index, cloneMessage(message))),
      snapshot: value => structuredClone(value),
    }, {
      set: (target, name, value) => {
        if (value === 'streaming') this.isStored = true;
        this.notify();
        return Reflect.set(target, name, value);
      },
    });
    return state;
  }

  get messages(): Message[] {
    return this.client.messages;
  }

  get isBusy(): boolean {
    return this.isStarting || this.hasRemoteRun || this.client.status === 'submitted' || this.client.status === 'streaming';
  }

  /** Whether the last step has tool calls whose outcomes are all final and have not been sent to the model. */
  get canResume(): boolean {
    const parts = this.client.lastMessage?.parts ?? [];
    const lastStepParts = parts.slice(parts.findLastIndex(part => part.type === 'step-start') + 1);
    const proposals = lastStepParts.flatMap(part => actions.getLatestRevision(getPartAction(part)?.id ?? '') ?? []);
    return !this.isBusy && lastStepParts.some(isToolCall) && !proposals.some(isUnresolved);
  }

  private onDecision = (event: Event): void => {
    this.hasLocalDecision ||= (event as CustomEvent<string>).detail === this.id;
    this.resumeAfterDecision();
  };

  /** Only the page that made the decision resumes automatically, because two open pages would otherwise both resume. */
  private resumeAfterDecision(): void {
    if (this.hasLocalDecision && this.canResume && !this.isClosed) void this.resumeRun();
  }

  private async runOperation(operation: () => Promise<unknown>): Promise<void> {
    this.errorMessage = undefined;
    this.retryOperation = undefined;
    this.hasLocalDecision = false;
    this.notify();
    await operation().catch((error: unknown) => (this.errorMessage = getErrorMessage(error)));
    this.notify();
  }

  private async fetchTranscript(before = ''): Promise<TranscriptPage> {
    const transcript = await callApi<TranscriptPage>(encodePath`/conversations/${this.id}?before=${before}`);
    if (this.isClosed) return { ...transcript, messages: [] };
    transcript.messages.forEach(({ parts }) => parts.forEach(storePartAction));
    this.title = transcript.conversation.title;
    this.earlierCursor = transcript.nextCursor;
    return transcript;
  }

  /** Loads the stored transcript, and attaches to a run that is still in progress. */
  private loadTranscript(): Promise<void> {
    this.isLoading = !this.messages.length;
    return this.runOperation(async () => {
      try {
        for (let isFirst = true; !this.isClosed && (isFirst || this.hasRemoteRun); isFirst = false) {
          const { messages, running = false } = await this.fetchTranscript();
          this.isLoading = false;
          this.hasRemoteRun = running;
          this.client.messages = messages;
          if (running && isFirst) await this.client.resumeStream();
          else if (running) await new Promise(resolve => setTimeout(resolve, POLL_INTERVAL_MS));
        }
      } catch (error) {
        if (!(error instanceof ApiError && error.status === 404)) throw error;
        this.isStored = false;
      } finally {
        this.isLoading = false;
        this.hasRemoteRun = false;
      }
    });
  }

  async loadEarlier(): Promise<void> {
    const before = this.earlierCursor;
    this.earlierCursor = undefined;
    await this.runOperation(async () => {
      const { messages } = await this.fetchTranscript(before);
      this.client.messages = [...messages, ...this.messages];
    });
    if (this.errorMessage) {
      this.earlierCursor = before;
      this.retryOperation = () => this.loadEarlier();
    }
  }

  /** Calls `startRequest` only if the signed-in user is still the one who wrote the message. */
  private async startRun(startRequest: () => Promise<void>): Promise<void> {
    if (this.isBusy) return;
    this.isStarting = true;
    await this.runOperation(async () => {
      const isSameUser = await session.isSameUser().finally(() => (this.isStarting = false));
      if (isSameUser) await startRequest();
    });
  }

  /** With `messageId`, replaces that message and all later ones. */
  sendMessage({ text, files }: Draft, messageId?: string): Promise<void> {
    this.title ||= text.slice(0, 80) || (files[0]?.filename ?? '');
    return this.startRun(async () => {
      await this.client.sendMessage({ text, files, messageId });
      const lastMessage = this.client.lastMessage;
      if (this.errorMessage && lastMessage?.role === 'user') this.unsentMessageIds.add(lastMessage.id);
    });
  }

  resumeRun(): Promise<void> {
    return this.startRun(() => this.client.sendMessage());
  }

  regenerate(): Promise<void> {
    return this.startRun(() => this.client.regenerate());
  }

  /** Keeps completed tool calls, and resumes the run after them. */
  async retry(): Promise<void> {
    if (this.retryOperation) return this.retryOperation();
    if (!this.messages.length) return this.loadTranscript();
    if (!this.client.lastMessage?.parts.some(isToolCall)) return this.regenerate();
    await this.loadTranscript();
    if (this.errorMessage) return;
    if (this.canResume) await this.resumeRun();
    else if (this.client.lastMessage?.role === 'user') await this.regenerate();
  }

  /** Also calls the stop route, because a detached run continues after its client disconnects. */
  async stop(): Promise<void> {
    await Promise.all([this.client.stop(), callApi(encodePath`/chat/${this.id}/stop`, 'POST').catch(() => {})]);
  }

  close(): void {
    this.isClosed = true;
    actions.decisions.removeEventListener('decision', this.onDecision);
    void this.client.stop();
  }
}
