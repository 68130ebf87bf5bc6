// The AI SDK's own chat client, as `useChat` sets it up, with a plain object in place of React's state.

import assert from 'node:assert/strict';

export const sdk = await import(process.env.AI_PACKAGE ?? 'ai-7');

const shopUrl = process.env.SHOP_URL ?? 'http://127.0.0.1:3000';
const headers = { authorization: 'Bearer acme-admin' };

export async function callApi(path, method = 'GET', body = undefined) {
  const request = { method, headers: { ...headers, 'content-type': 'application/json' }, body: JSON.stringify(body) };
  return JSON.parse((await (await fetch(`${shopUrl}/api${path}`, request)).text()) || 'null');
}

export class Chat extends sdk.AbstractChat {
  requestCount = 0;
  transientParts = [];
  #resolveFinished = () => {};

  constructor({ agent = 'orders.support', id, messages = [] } = {}) {
    const state = {
      status: 'ready',
      error: undefined,
      messages,
      pushMessage: message => (state.messages = [...state.messages, structuredClone(message)]),
      popMessage: () => (state.messages = state.messages.slice(0, -1)),
      replaceMessage: (index, message) => (state.messages = state.messages.with(index, structuredClone(message))),
      snapshot: structuredClone,
    };
    super({
      id,
      state,
      transport: new sdk.DefaultChatTransport({ api: `${shopUrl}/api/ai/chat`, body: { agent }, headers }),
      sendAutomaticallyWhen: sdk.lastAssistantMessageIsCompleteWithApprovalResponses,
      onData: part => part.transient && this.transientParts.push(part),
      onFinish: () => {
        this.requestCount += 1;
        this.#resolveFinished();
      },
    });
  }

  get toolParts() {
    return this.lastMessage.parts.filter(sdk.isToolUIPart);
  }

  get cards() {
    return this.lastMessage.parts.filter(part => part.type === 'data-aiui').map(part => part.data);
  }

  get text() {
    return this.lastMessage.parts.map(part => (part.type === 'text' ? part.text : '')).join('');
  }

  async sendText(text) {
    await this.sendMessage({ text });
    if (this.error) throw this.error;
  }

  /** Responds to the pending approval, and waits for the continuation that the client sends automatically. */
  async respondToApproval(approved, reason = undefined) {
    const { approval } = this.toolParts.find(part => part.state === 'approval-requested');
    const finished = new Promise(resolve => (this.#resolveFinished = resolve));
    await this.addToolApprovalResponse({ id: approval.id, approved, reason });
    await finished;
    if (this.error) throw this.error;
  }
}

/** Asserts that the stored transcript is valid and equals what the client built from the streams, and loads it in a new chat. */
export async function reloadChat(chat) {
  const { conversation, messages } = await callApi(`/ai/conversations/${chat.id}`);
  await sdk.validateUIMessages({ messages });
  const summarizeMessages = messageList =>
    messageList.map(({ id, role, parts }) => [id, role, parts.map(part => [part.type, part.toolCallId && part.state, part.text, part.output, part.data])]);
  assert.deepEqual(summarizeMessages(messages), summarizeMessages(chat.messages));
  return new Chat({ agent: conversation.agentId, id: chat.id, messages });
}
