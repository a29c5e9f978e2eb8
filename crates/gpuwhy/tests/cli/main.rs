//! The built binary, as users run it. What needs libraries or a Python on Windows is in the lab.

#[cfg(unix)]
mod add_ons;
mod assumed_names;
#[cfg(unix)]
mod bad_input;
mod binary;
#[cfg(unix)]
mod check;
mod compare;
mod contract;
#[cfg(unix)]
mod environments;
#[cfg(unix)]
mod executables;
mod explain;
mod explain_advice;
mod explain_applications;
mod explain_arm;
mod explain_circumstances;
mod explain_claims;
mod explain_compilers;
mod explain_context;
#[cfg(unix)]
mod explain_forms;
mod explain_hardware;
mod explain_input;
mod explain_installs;
mod explain_libraries;
mod explain_messages;
mod explain_on_cpu;
mod explain_places;
mod explain_prose;
mod explain_speakers;
mod explain_statuses;
mod explain_surroundings;
mod explain_unfamiliar;
mod explain_vendors;
#[cfg(unix)]
mod fix;
mod formats;
#[cfg(unix)]
mod hosts;
#[cfg(unix)]
mod interpreters;
#[cfg(unix)]
mod jobs;
#[cfg(unix)]
mod left_behind;
mod locks;
#[cfg(unix)]
mod manual;
#[cfg(unix)]
mod native;
#[cfg(unix)]
mod nvcc;
#[cfg(unix)]
mod ollama;
mod plans;
mod plans_together;
#[cfg(unix)]
mod programs;
#[cfg(unix)]
mod projects;
mod recorded_jobs;
#[cfg(unix)]
mod reference;
mod secrets;
#[cfg(unix)]
mod shells;
mod snapshots;
#[cfg(unix)]
mod trial;
#[cfg(unix)]
mod undo;
#[cfg(unix)]
mod verbose;
#[cfg(unix)]
mod verify;
#[cfg(unix)]
mod waiting;
#[cfg(unix)]
mod world;
