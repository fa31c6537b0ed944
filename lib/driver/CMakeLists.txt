# Apart from the rest, so that mln-run can read inputs without LLVM.
mln_library(inputs SOURCES array_files.cpp arrays.cpp inputs.cpp npz.cpp
    PUBLIC mln_expr mln_flags mln_runtime
    PRIVATE ${MLN_MINIZIP} ${MLN_ZLIB})
if(MLN_RUNTIME_ONLY)
    return()
endif()

mln_library(driver
    SOURCES budget.cpp build.cpp build_options.cpp choose_steps.cpp cpu_list.cpp deployment.cpp describe.cpp inspect.cpp
        loaded_kernels.cpp microcontroller.cpp model_cost.cpp new_package.cpp opt.cpp outputs.cpp overwriting.cpp
        pipeline.cpp probes.cpp weights.cpp
        cache/cached_build.cpp cache/key.cpp cache/stored_files.cpp
        calibration/calibrate.cpp calibration/measure.cpp calibration/nudges.cpp calibration/sample_files.cpp
        calibration/statistics.cpp
        trial_run/checked_subscripts.cpp trial_run/host_runner.cpp trial_run/kernel_runner.cpp trial_run/trial_run.cpp
        tuning/http.cpp tuning/libcurl.cpp tuning/remote_steps.cpp tuning/sources.cpp tuning/step_cache.cpp
        tuning/tuned_kernels.cpp
        verify/comparison.cpp verify/counterparts.cpp verify/diagnosis.cpp verify/lockstep.cpp verify/module_errors.cpp
        verify/module_results.cpp verify/outcome.cpp verify/referee.cpp verify/samples.cpp verify/seeded.cpp
        verify/sizes.cpp verify/trials.cpp verify/verify.cpp
    PUBLIC mln_application mln_codegen mln_frontend mln_inputs mln_passes mln_report mln_runtime Threads::Threads
    PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(mln_driver SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
set_source_files_properties(describe.cpp PROPERTIES COMPILE_DEFINITIONS MLN_VERSION="${PROJECT_VERSION}")
