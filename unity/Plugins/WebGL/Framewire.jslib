// The browser's WebSocket for BrowserConnection.cs. Events only queue here, and C# pulls them
// during a poll. Written in ES5, which is all that older versions of Unity's linker parse.
var FramewireLibrary = {
  $framewire: {
    sockets: {},
    nextHandle: 1,
    // The values of ConnectionState.
    OPENING: 0,
    OPEN: 1,
    ENDED: 2,
    BROKEN: 3,
    FAILED: 4,
  },

  FramewireOpen: function (url, maxQueued) {
    var entry = { state: framewire.OPENING, code: 0, chunks: [], next: 0, queued: 0, socket: null };
    var handle = framewire.nextHandle++;
    framewire.sockets[handle] = entry;
    try {
      entry.socket = new WebSocket(UTF8ToString(url));
    } catch (error) {
      // For example ws:// from an https:// page.
      console.error(error);
      entry.state = framewire.FAILED;
      return handle;
    }
    entry.socket.binaryType = "arraybuffer";
    entry.socket.onopen = function () {
      entry.state = framewire.OPEN;
    };
    entry.socket.onmessage = function (event) {
      var isText = typeof event.data === "string";
      var chunk = isText ? new TextEncoder().encode(event.data) : new Uint8Array(event.data);
      if (entry.queued > maxQueued) {
        entry.state = framewire.BROKEN;
        entry.socket.onmessage = entry.socket.onclose = null;
        entry.socket.close();
      } else if (chunk.length > 0) {
        entry.chunks.push(chunk);
        entry.queued += chunk.length;
      }
    };
    entry.socket.onclose = function (event) {
      var ending = event.wasClean ? framewire.ENDED : framewire.BROKEN;
      entry.state = entry.state === framewire.OPENING ? framewire.FAILED : ending;
      entry.code = event.code;
    };
    return handle;
  },

  FramewireState: function (handle) {
    return framewire.sockets[handle].state;
  },

  FramewireCloseCode: function (handle) {
    return framewire.sockets[handle].code;
  },

  FramewireBuffered: function (handle) {
    var entry = framewire.sockets[handle];
    return entry.state === framewire.OPEN ? entry.socket.bufferedAmount : 0;
  },

  FramewireRead: function (handle, buffer, offset, count) {
    var entry = framewire.sockets[handle];
    var copied = 0;
    while (copied < count && entry.next < entry.chunks.length) {
      var chunk = entry.chunks[entry.next];
      var part = chunk.subarray(0, count - copied);
      HEAPU8.set(part, (buffer >>> 0) + offset + copied);
      copied += part.length;
      if (part.length < chunk.length) {
        entry.chunks[entry.next] = chunk.subarray(part.length);
      } else {
        entry.next++;
      }
    }
    entry.chunks.splice(0, entry.next);
    entry.next = 0;
    entry.queued -= copied;
    return copied;
  },

  FramewireWrite: function (handle, buffer, offset, count) {
    var socket = framewire.sockets[handle].socket;
    var start = (buffer >>> 0) + offset;
    if (socket.readyState === WebSocket.OPEN) {
      // A copy, as a socket refuses a view of shared memory.
      socket.send(HEAPU8.slice(start, start + count));
    }
  },

  FramewireFinish: function (handle) {
    framewire.sockets[handle].socket.close(1000);
  },

  FramewireRelease: function (handle) {
    var socket = framewire.sockets[handle].socket;
    delete framewire.sockets[handle];
    if (socket) {
      socket.onopen = socket.onmessage = socket.onclose = null;
      socket.close();
    }
  },
};

autoAddDeps(FramewireLibrary, "$framewire");
mergeInto(LibraryManager.library, FramewireLibrary);
