import assert from 'node:assert/strict';
import { toolCallDelta, waitUntil, sleep, refundCallDelta, textDelta } from './harness.mjs';
import { browserTest } from './suite.mjs';

const getRefundedCents = async (callApi, id) => (await callApi(`orders/${id}`)).refundedCents;

browserTest('an approval card survives a reload, and confirming it updates the row and resumes the run', async ({ page, openChat, sendMessage, getButton, waitForText, callApi, checkAccessibility }) => {
  await openChat();
  await sendMessage('Refund it', [textDelta('I have prepared it.'), refundCallDelta(1001)], [textDelta('It is refunded.')]);
  await page.getByRole('row', { name: 'Refunded cents 0 500' }).waitFor();
  await page.reload();
  await waitForText(/1[45]:\d\d left/);
  await checkAccessibility('pending');
  assert.equal(await getRefundedCents(callApi, 1001), 0);
  await getButton('Confirm').dblclick();
  await waitForText('It is refunded.');
  await page.getByRole('row', { name: '1001 paid $87.50 $5.00' }).waitFor();
  await checkAccessibility('confirmed');
  await page.reload();
  await waitForText('Confirmed');
  assert.deepEqual([await getRefundedCents(callApi, 1001), await getButton('Continue').count()], [500, 0]);
});

browserTest('keyboard shortcuts decide, Enter on Cancel cancels, and a cancellation shows no error', async ({ page, openChat, sendMessage, messageInput, getButton, waitForText, callApi, checkAccessibility, model }) => {
  await openChat();
  await sendMessage('Three', [refundCallDelta(1001), refundCallDelta(1002, 500, 1), refundCallDelta(1003, 500, 2)], [textDelta('All decided.')], [refundCallDelta(1004)]);
  await waitUntil(async () => (await getButton('Confirm').count()) === 3);
  await getButton('Confirm').last().click({ trial: true });
  await messageInput.press('Control+Enter');
  await getButton('Cancel').first().press('Enter');
  await waitForText('Cancelled');
  await getButton('Confirm').first().press('Escape');
  await waitUntil(async () => (await getButton('Confirm').count()) === 1);
  assert.equal(model.requests.length, 1);
  await getButton('Edit').press('Control+Enter');
  await waitForText('All decided.');
  assert.deepEqual(await Promise.all([1001, 1002, 1003].map(id => getRefundedCents(callApi, id))), [0, 0, 500]);
  assert.equal(await page.getByRole('alert').or(page.getByText('Failed')).count(), 0);
  await checkAccessibility('cancelled');

  await sendMessage('One more');
  await getButton('Confirm').waitFor();
  await getButton('Confirm').last().click({ trial: true });
  await messageInput.press('Control+Enter');
  await waitForText('Done.');
  assert.equal(await getRefundedCents(callApi, 1004), 500);
});

browserTest('a revision is previewed before it can be confirmed, and a new message supersedes a proposal', async ({ page, openChat, sendMessage, getButton, waitForText, callApi, checkAccessibility }) => {
  await openChat();
  await sendMessage('Refund it', [refundCallDelta(1001)]);
  await getButton('Edit').click();
  for (const [amount, expectedText] of [['abc', 'not a valid number'], ['9007199254740993', 'only 8750 cents left'], ['700', 'Needs your approval']]) {
    await page.getByLabel('Amount cents').fill(amount);
    await getButton('Preview again').click();
    await waitForText(expectedText);
    if (amount === 'abc') await checkAccessibility('revising');
  }
  await page.getByRole('row', { name: 'Refunded cents 0 700' }).waitFor();
  assert.equal(await getRefundedCents(callApi, 1001), 0);
  await getButton('Confirm').click();
  await waitForText('Done.');
  assert.deepEqual([await getRefundedCents(callApi, 1001), await page.locator('ai-approval').count()], [700, 1]);

  await sendMessage('Another', [refundCallDelta(1002)]);
  await getButton('Confirm').waitFor();
  await sendMessage('Never mind');
  await waitForText('You wrote a new message instead');
});

browserTest('a stale record, a conflict and an unknown outcome each show their own message', async ({ page, openChat, sendMessage, getButton, waitForText, callApi, checkAccessibility }) => {
  await page.route('**/api/ai/events', () => {});
  await openChat();
  await sendMessage('Refund it', [refundCallDelta(1001)], [textDelta('It was stale.')], [refundCallDelta(1002)], [textDelta('It was gone.')], [refundCallDelta(1003)]);
  await getButton('Confirm').waitFor();
  await callApi('orders/1001', { note: 'Changed' }, 'PATCH');
  await getButton('Confirm').click();
  await waitForText('Ask again to see it as it is now');
  await waitForText('It was stale.');
  await checkAccessibility('stale');

  const getPendingAction = async () => (await callApi('ai/actions?status=pending')).items[0];
  await sendMessage('Again');
  await getButton('Confirm').waitFor();
  await callApi(`ai/actions/${(await getPendingAction()).id}/cancel`, {});
  await getButton('Confirm').click();
  await page.getByRole('alert').getByText(/cancelled/).waitFor();
  await waitForText('It was gone.');

  await sendMessage('Again');
  await getButton('Confirm').waitFor();
  const error = { code: 'outcome_unknown', message: 'The tool did not report back, so the change may have happened. Check before trying again.' };
  const json = { ...(await getPendingAction()), status: 'failed', error };
  await page.route('**/confirm', route => route.fulfill({ json }));
  await page.route('**/ai/chat', () => {});
  await getButton('Confirm').click();
  await waitForText('Outcome unknown');
  await checkAccessibility('unknown');
});

browserTest('a visible proposal expires without a reload', async ({ openChat, sendMessage, getButton, waitForText, checkAccessibility }) => {
  await openChat();
  await sendMessage('Refund it', [refundCallDelta(1001)]);
  await waitForText('It was not confirmed in time');
  await checkAccessibility('expired');
  await getButton('Continue').click();
  await waitForText('Done.');
}, { variables: { AI_ACTION_TTL_SECONDS: '2' } });

browserTest('a large batch is collapsed, and a destructive change shows a warning and ignores the composer’s shortcut', async ({ page, openChat, sendMessage, messageInput, getButton, waitForText, checkAccessibility }) => {
  await openChat('Merchandiser');
  await sendMessage('Raise all', [toolCallDelta('catalog.change_prices', { ids: [101, 102, 103, 104, 105, 106, 107, 108], percent: 10 })], [toolCallDelta('catalog.delete_product', { id: 108 })]);
  await getButton('Show all 8 records').waitFor();
  await checkAccessibility('batch');
  await getButton('Show all 8 records').click();
  assert.equal(await page.locator('ai-approval table').count(), 8);
  await getButton('Confirm').click();
  await waitForText('This is destructive');
  await getButton('Confirm').last().click({ trial: true });
  await messageInput.press('Control+Enter');
  await checkAccessibility('destructive');
  await getButton('Confirm').click();
  await waitForText('Done.');
});

browserTest('a proposal from another client is in the inbox, and has its own link', async ({ page, openChat, getButton, waitForText, callApi, model, checkAccessibility }) => {
  model.replies.push([refundCallDelta(1001), refundCallDelta(1002, 300, 1)]);
  await callApi('ai/chat/events?agent=orders.support', { message: 'From a script' });
  await openChat();
  await getButton('Approvals').click();
  const card = page.getByRole('group', { name: 'Refund order 1002' });
  const link = await card.getByRole('link').getAttribute('href');
  await checkAccessibility('inbox');

  const secondPage = await page.context().newPage();
  await secondPage.goto(link);
  await secondPage.getByRole('button', { name: 'Confirm' }).first().click();
  await waitUntil(async () => (await getRefundedCents(callApi, 1002)) === 300);
  await secondPage.close();
  await card.getByText('Confirmed').waitFor();
  await page.goto('/#ai-action=act_unknown');
  await waitForText(/not found|no such/i);
});

browserTest('a second click does not confirm a card that has just appeared under the pointer', async ({ page, openChat, sendMessage, getButton, waitForText, callApi }) => {
  await openChat();
  await sendMessage('Refund it', [refundCallDelta(1001)], [refundCallDelta(1002)]);
  await getButton('Confirm').click();
  await page.getByRole('group', { name: 'Refund order 1002' }).waitFor();
  await getButton('Confirm').click({ trial: true });
  await getButton('Confirm').dispatchEvent('click', { detail: 2 });

  await getButton('Edit').click();
  await page.getByLabel('Amount cents').fill('700');
  // Runs in the page, so that the click occurs in the same frame in which the button is rendered.
  await page.locator('ai-approval').last().evaluate(({ shadowRoot }) => {
    const observer = new MutationObserver(() => {
      const confirmButton = shadowRoot.querySelector('.confirm');
      if (confirmButton) observer.disconnect();
      confirmButton?.click();
    });
    observer.observe(shadowRoot, { childList: true, subtree: true });
  });
  await getButton('Preview again').click();
  await waitForText('700');
  await sleep(300);
  assert.deepEqual([await getRefundedCents(callApi, 1001), await getRefundedCents(callApi, 1002)], [500, 0]);
});
