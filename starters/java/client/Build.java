package client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.IdentifierTree;
import com.sun.source.tree.LiteralTree;
import com.sun.source.tree.MemberSelectTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.Tree;
import com.sun.source.util.JavacTask;
import com.sun.source.util.TreeScanner;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.Stream;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/**
 * Builds target/agent.jar for run.sh and run.cmd, from the files that the server would use: the
 * main class, each source whose class it names, every jar, and the resources.
 */
public final class Build {
    private static final JavaCompiler JAVAC = ToolProvider.getSystemJavaCompiler();
    private static final Path TARGET = Path.of("target");
    private static final String IGNORED = "(target|build|\\..*)([/\\\\].*)?";
    private static final String TESTS_AND_BACKUPS = "(?i).*\\b(tests?|old|backups?|bak|orig)\\b.*";

    private Build() {}

    /** One source file: what it declares, and what it names. */
    private static final class Source extends TreeScanner<Void, Void> {
        private final Path path;
        private final Set<String> classes = new HashSet<>();
        private final Set<String> names = new HashSet<>();
        private final Set<String> strings = new HashSet<>();
        private String packageName;
        private String enclosingClass = "";
        private String mainClass;
        private JavaFileObject file;

        Source(Path path) throws IOException {
            this.path = path;
            String text = new String(Files.readAllBytes(path), UTF_8).replace("\uFEFF", "");
            file = inMemory(path, text);
            // A mistake is reported by the compilation, and only if the program uses this file.
            JavacTask task = (JavacTask) JAVAC.getTask(null, null, mistake -> { }, null, null,
                    List.of(file));
            CompilationUnitTree unit = task.parse().iterator().next();
            packageName = Objects.toString(unit.getPackageName(), "");
            scan(unit, null);
            if (names.contains("forName")) {
                names.addAll(strings);
            }
        }

        @Override
        public Void visitClass(ClassTree tree, Void unused) {
            String outer = enclosingClass;
            if (outer.isEmpty()) {
                classes.add(tree.getSimpleName().toString());
            }
            enclosingClass = (outer.isEmpty() ? "" : outer + "$") + tree.getSimpleName();
            super.visitClass(tree, unused);
            enclosingClass = outer;
            return null;
        }

        @Override
        public Void visitMethod(MethodTree tree, Void unused) {
            if (tree.getName().contentEquals("main") && mainClass == null) {
                mainClass = (packageName.isEmpty() ? "" : packageName + ".") + enclosingClass;
            }
            return super.visitMethod(tree, unused);
        }

        @Override
        public Void visitIdentifier(IdentifierTree tree, Void unused) {
            names.add(tree.toString());
            return null;
        }

        @Override
        public Void visitMemberSelect(MemberSelectTree tree, Void unused) {
            names.addAll(List.of(tree.getIdentifier().toString(), tree.toString()));
            return super.visitMemberSelect(tree, unused);
        }

        @Override
        public Void visitLiteral(LiteralTree tree, Void unused) {
            if (tree.getKind() == Tree.Kind.STRING_LITERAL) {
                strings.add(tree.getValue().toString());
            }
            return null;
        }

        boolean uses(Source other) {
            String prefix = other.packageName + ".";
            boolean seesAll = packageName.equals(other.packageName) || names.contains(prefix + "*");
            return other.classes.stream().anyMatch(
                    name -> names.contains(prefix + name) || seesAll && names.contains(name));
        }

        boolean repeats(Source other) {
            return packageName.equals(other.packageName)
                    && classes.stream().anyMatch(other.classes::contains);
        }

        boolean startsAnAgent() {
            return mainClass != null && names.contains("Turnstone.run");
        }

        boolean isTestOrBackup() {
            return path.toString().replace('_', '-').matches(TESTS_AND_BACKUPS);
        }

        boolean isNamedAfterItsClass() {
            return classes.contains(path.getFileName().toString().replace(".java", ""));
        }

        /** A class in a package cannot use one that is in none, so the starter's join it. */
        void joinPackage(String name) throws IOException {
            packageName = name;
            file = inMemory(path, "package " + name + "; " + file.getCharContent(true));
        }
    }

    /** Builds the agent that is in the working folder. */
    public static void main(String[] args) throws IOException, InterruptedException {
        List<Source> sources = new ArrayList<>();
        for (Path path : files(Path.of(""), ".java")) {
            sources.add(new Source(path));
        }
        sources.removeIf(source -> "client.Build".equals(source.mainClass));
        Source main = chooseMain(sources);
        List<Path> jars = files(Path.of(""), ".jar");
        jars.addAll(gson(jars));

        // Built aside and then moved, so that two agents can start at once.
        Path aside = Files.createTempDirectory(Files.createDirectories(TARGET), "build-");
        boolean isBuilt = compile(program(main, sources), jars, aside);
        if (isBuilt && main.mainClass == null) {
            System.err.println("error: " + main.path + " has no main method");
            isBuilt = false;
        } else if (isBuilt) {
            pack(aside, manifest(main, jars));
        }
        try (Stream<Path> leftovers = Files.walk(aside)) {
            leftovers.sorted(Comparator.reverseOrder()).forEach(path -> path.toFile().delete());
        }
        System.exit(isBuilt ? 0 : 1);
    }

    /** The files under a folder whose names have this ending, the least deep first. */
    private static List<Path> files(Path folder, String ending) throws IOException {
        try (Stream<Path> paths = Files.walk(folder)) {
            return paths.filter(path -> path.toString().endsWith(ending))
                    .filter(path -> !folder.relativize(path).toString().matches(IGNORED))
                    .filter(Files::isRegularFile)
                    .sorted().sorted(Comparator.comparing(Path::getNameCount)).collect(toList());
        }
    }

    private static Source chooseMain(List<Source> sources) {
        List<Source> choices = sources.stream()
                .filter(source -> source.startsAnAgent() || source.path.endsWith("Agent.java"))
                .sorted(Comparator.comparing(Source::isTestOrBackup)
                        .thenComparing(source -> !source.startsAnAgent())
                        .thenComparing(source -> !source.path.endsWith("Agent.java")))
                .collect(toList());
        if (choices.isEmpty()) {
            fail("no class has a main method that calls Turnstone.run");
        }
        Source main = choices.get(0);
        for (Source other : choices.subList(1, choices.size())) {
            if (other.startsAnAgent() && !other.isTestOrBackup()) {
                System.err.println("warning: this runs " + main.path + ", but the server may run "
                        + other.path + " or refuse both; submit only one of them");
            }
        }
        return main;
    }

    /** The main source, and each source that has a class which one of the program's names. */
    private static List<Source> program(Source main, List<Source> sources) throws IOException {
        for (Source source : sources) {
            boolean isStarters = source.path.toString().matches("(Turnstone|Rules)\\.java");
            if (isStarters && source.packageName.isEmpty() && !main.packageName.isEmpty()) {
                source.joinPackage(main.packageName);
            }
        }
        // Of two sources for one class, the first is taken.
        sources.sort(Comparator.comparing(Source::isTestOrBackup)
                .thenComparing(source -> !source.isNamedAfterItsClass()));
        List<Source> program = new ArrayList<>(List.of(main));
        for (int at = 0; at < program.size(); at++) {
            for (Source source : sources) {
                if (program.get(at).uses(source) && program.stream().noneMatch(source::repeats)) {
                    program.add(source);
                }
            }
        }
        return program;
    }

    /** Gson's jar, unless it is among the agent's own. */
    private static List<Path> gson(List<Path> jars) throws IOException, InterruptedException {
        if (jars.stream().anyMatch(jar -> jar.getFileName().toString().startsWith("gson"))) {
            return List.of();
        }
        String debians = "/usr/share/java/gson.jar";
        Path installed = Path.of(System.getenv().getOrDefault("GSON_JAR", debians));
        if (Files.exists(installed)) {
            return List.of(installed);
        }
        Path fetched = TARGET.resolve("dependency");
        if (!Files.exists(fetched) || files(fetched, ".jar").isEmpty()) {
            String maven = File.separatorChar == '/' ? "mvn" : "mvn.cmd";
            try {
                new ProcessBuilder(maven, "--quiet", "--batch-mode", "dependency:copy-dependencies")
                        .inheritIO().start().waitFor();
            } catch (IOException error) {
                fail("install Maven, or set GSON_JAR to a Gson jar; see README.md");
            }
        }
        if (!Files.exists(fetched)) {
            fail("Maven could not fetch Gson; see README.md for other ways to get it");
        }
        return files(fetched, ".jar");
    }

    private static boolean compile(List<Source> program, List<Path> jars, Path classes) {
        String classPath = jars.stream().map(Path::toString).collect(joining(File.pathSeparator));
        List<String> options = List.of("-proc:none", "-XDstringConcat=inline", "-sourcepath", "",
                "-cp", classPath, "-d", classes.toString());
        List<JavaFileObject> files = program.stream().map(source -> source.file).collect(toList());
        return JAVAC.getTask(null, null, null, options, null, files).call();
    }

    private static void pack(Path classes, Manifest manifest) throws IOException {
        Path jar = classes.resolve("agent.jar");
        try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar), manifest);
                Stream<Path> paths = Files.walk(classes)) {
            for (Path path : paths.collect(toList())) {
                String name = classes.relativize(path).toString().replace(File.separatorChar, '/');
                if (name.endsWith(".class")) {
                    out.putNextEntry(new JarEntry(name));
                    Files.copy(path, out);
                }
            }
        }
        Files.move(jar, TARGET.resolve("agent.jar"), ATOMIC_MOVE);
    }

    /** The class path has the agent's folder and src/main/resources too, as on the server. */
    private static Manifest manifest(Source main, List<Path> jars) {
        StringBuilder classPath = new StringBuilder("../ ../src/main/resources/");
        for (Path jar : jars) {
            URI inFolder = Path.of("").toUri().relativize(jar.toUri());
            classPath.append(inFolder.isAbsolute() ? " " : " ../").append(inFolder.toASCIIString());
        }
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().putValue("Manifest-Version", "1.0");
        manifest.getMainAttributes().putValue("Main-Class", main.mainClass);
        manifest.getMainAttributes().putValue("Class-Path", classPath.toString());
        return manifest;
    }

    private static JavaFileObject inMemory(Path path, String text) {
        return new SimpleJavaFileObject(path.toUri(), JavaFileObject.Kind.SOURCE) {
            @Override
            public CharSequence getCharContent(boolean ignoresErrors) {
                return text;
            }

            @Override
            public String getName() {
                return path.toString();
            }
        };
    }

    private static void fail(String why) {
        System.err.println("error: " + why);
        System.exit(1);
    }
}
