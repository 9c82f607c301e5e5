reflir_need_benchmark()

add_executable(node_bench cast_bench.cpp dispatch_bench.cpp field_bench.cpp)
target_link_libraries(node_bench PRIVATE reflir_strict benchmark::benchmark_main)
# Without these, where a tight loop happens to fall in the file changes its time more than its code does.
target_compile_options(node_bench PRIVATE -falign-loops=64 -falign-functions=64)

add_executable(pipeline_bench pipeline_bench.cpp)
target_link_libraries(pipeline_bench PRIVATE reflir_strict reflir::eval)
