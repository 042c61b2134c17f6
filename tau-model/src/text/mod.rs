//! TAU's `profile.N.C.T` text files.
