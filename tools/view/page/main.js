// Starts the page, or says why it cannot start.

import("#app").catch((error) => {
  const message = document.body.appendChild(document.createElement("p"));
  message.className = "empty";
  message.textContent = `This run cannot be shown: ${error}`;
});
