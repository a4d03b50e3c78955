/*
 * Keeps a thread's events its own.
 *
 * When a child has inherited all of its parent's events, the kernel saves time at a switch between
 * the two, or between siblings, by swapping their events. A child that then exits takes along the
 * progress towards the parent's next sample, so a thread that starts many is hardly ever sampled.
 *
 * One event that is not inherited stops the swapping, for the thread and for its later children.
 * Their switches then cost up to five times as much, so only a thread that needs a guard should get
 * one.
 */
#pragma once

#include "util/base/core.h"

/* The guard lasts while the descriptor is open. -1 if there is none to be had. */
int swap_guard_open(u32 tid);
