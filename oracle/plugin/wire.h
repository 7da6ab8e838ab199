// The buffers that requests and replies pass through. src/server/wire.rs is the other end.
//
// All is 64-bit words. A batch is its length and then its records. A record starts with a word that has the
// number of further words in its low half and a tag in its high half. Text is its length in bytes and then
// the bytes, padded to a word.

typedef uint64_t word;

enum reply_tag { DONE, INTERNAL_ERROR, DIAGNOSED, SIGNALLED, TIMED_OUT, EXITED };

const size_t BATCH_WORDS = 1 << 24;
// Room that only the reply to a failure may use.
const size_t SPARE_WORDS = 1 << 22;

// The worker and its supervisor share this memory, so a new worker can go on where the last one died.
struct batch
{
  size_t request_end, request_at;
  size_t reply_start, reply_at;
  // The pattern that the current query matched, or -1.
  int icode;
  bool retired;
  // The function of the file that is to be served next, once it has been asked for.
  char next_function[1 << 16];
  word requests[BATCH_WORDS];
  word replies[BATCH_WORDS + SPARE_WORDS];
};

static batch *shared;
static const word *cursor;

static inline word
take ()
{
  return *cursor++;
}

static const char *
take_text (size_t *length)
{
  *length = take ();
  const char *text = (const char *) cursor;
  cursor += (*length + 7) / 8;
  return text;
}

static inline void
put (word value)
{
  shared->replies[shared->reply_at++] = value;
}

// Text is written in pieces: begin_text, append_text as often as needed, end_text.
static size_t text_start;

static void
begin_text ()
{
  text_start = shared->reply_at;
  put (0);
}

static ssize_t
append_text (void *, const char *bytes, size_t count)
{
  word &length = shared->replies[text_start];
  if (text_start + (length + count) / 8 >= BATCH_WORDS)
    _exit (1);
  memcpy ((char *) (&length + 1) + length, bytes, count);
  length += count;
  return count;
}

static void
end_text ()
{
  shared->reply_at += (shared->replies[text_start] + 7) / 8;
}

static void
put_bytes (const void *bytes, size_t count)
{
  begin_text ();
  append_text (NULL, (const char *) bytes, count);
  end_text ();
}

static void
put_text (const char *text)
{
  put_bytes (text ? text : "", text ? strlen (text) : 0);
}

// Discards what the current request has replied so far.
static void
begin_failure ()
{
  shared->reply_at = shared->reply_start + 1;
  put (shared->icode);
}

// Closes the current reply, and steps to the next request.
static inline void
finish_reply (reply_tag tag)
{
  shared->replies[shared->reply_start] = (shared->reply_at - shared->reply_start - 1) | (word) tag << 32;
  shared->reply_start = shared->reply_at++;
  shared->request_at += 1 + (uint32_t) shared->requests[shared->request_at];
  shared->icode = -1;
}
