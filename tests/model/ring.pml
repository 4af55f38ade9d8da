/* A ring of shared memory (src/transport/shm/ring.hpp and ll128.hpp) and the doorbells of its two
 * ends (src/os/doorbell.hpp), on a machine whose stores may land late and out of order.
 *
 * Every line must arrive once, whole and in order. A sleep never times out here, unless the news was
 * in flight at the last look before it: so no other wake-up can be lost.
 *
 * Each macro that is tested below takes one precaution away, and must make the check fail. */

#define LINES 3
#define MESSAGES 7
#define WRITER 0
#define READER 1

/* Both ends know it, as they know the size of a message. */
#define length_of(message) (1 + message % 2)
#define flag_of(position) ((position) / LINES + 1)
#define data_of(position) ((position) + 1)

byte flags[LINES], data[LINES], consumed;
/* Stores that the other end cannot see yet; 0 for none. */
byte due_flags[LINES], due_data[LINES], due_consumed;
bool armed[2], asleep[2];

#define any(due) (due[0] != 0 || due[1] != 0 || due[2] != 0)
#define writer_has_due (any(due_flags) || any(due_data))
#define land(due, place) d_step { due != 0 -> place = due; due = 0 }

active proctype caches() {
end:
  do
  :: land(due_flags[0], flags[0])
  :: land(due_flags[1], flags[1])
  :: land(due_flags[2], flags[2])
  :: land(due_data[0], data[0])
  :: land(due_data[1], data[1])
  :: land(due_data[2], data[2])
  :: land(due_consumed, consumed)
  od
}

/* The load may overtake the ringer's stores. The exchange waits for them. */
inline ring(sleeper, has_due) {
  if
  :: armed[sleeper] ->
    atomic { !(has_due) -> was_armed = armed[sleeper]; armed[sleeper] = false };
    if
    :: was_armed -> asleep[sleeper] = false
    :: else
    fi
  :: else
  fi
}

inline await(own, has_come, is_in_flight) {
  do
  :: has_come -> break
  :: else ->
    armed[own] = true;
#ifdef NO_SECOND_LOOK
    atomic { found = false; raced = is_in_flight };
#else
    atomic { found = has_come; raced = is_in_flight };
#endif
    if
    :: found
    :: else ->
      asleep[own] = armed[own]; /* The futex. */
      atomic { (!asleep[own] || raced) -> asleep[own] = false }
    fi;
    armed[own] = false
  od
}

#ifdef NO_ROOM_CHECK
#define has_room true
#else
#define has_room (position + length_of(message) <= consumed + LINES)
#endif

active proctype writer() {
  byte message, position, line;
  bool was_armed, found, raced;
  for (message : 0 .. MESSAGES - 1) {
    await(WRITER, has_room, due_consumed != 0);
    for (line : 1 .. length_of(message)) {
      due_data[position % LINES] = data_of(position);
#ifndef NO_RELEASE
      !writer_has_due;
#endif
      due_flags[position % LINES] = flag_of(position);
      position++
    }
    ring(READER, writer_has_due)
  }
}

active proctype reader() {
  byte message, position, line;
  bool was_armed, found, raced;
  for (message : 0 .. MESSAGES - 1) {
    for (line : 1 .. length_of(message)) {
      await(READER, flags[position % LINES] == flag_of(position), writer_has_due);
#ifdef CONSUME_BEFORE_READING
      due_consumed = position + 1;
#endif
      assert(data[position % LINES] == data_of(position));
      position++
    }
    due_consumed = position;
#ifndef NO_RING_FOR_ROOM
    ring(WRITER, due_consumed != 0)
#endif
  }
}
