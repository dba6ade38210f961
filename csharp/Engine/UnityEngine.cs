// The signatures of Unity's that the package uses. They are only compiled against, never run.
using System;

namespace UnityEngine
{
    public class Object
    {
    }

    public sealed class GameObject : Object
    {
        public extern T AddComponent<T>() where T : Component;
    }

    public class Component : Object
    {
        public extern GameObject gameObject { get; }
    }

    public class MonoBehaviour : Component
    {
    }

    [AttributeUsage(AttributeTargets.Class)]
    public sealed class AddComponentMenu : Attribute
    {
        public extern AddComponentMenu(string menuName);
    }

    [AttributeUsage(AttributeTargets.Class)]
    public sealed class DefaultExecutionOrder : Attribute
    {
        public extern DefaultExecutionOrder(int order);
    }

    public static class Debug
    {
        public static extern void Log(object message);

        public static extern void LogException(Exception exception);

        public static extern void LogException(Exception exception, Object context);
    }

    public static class PlayerPrefs
    {
        public static extern string GetString(string key, string defaultValue);

        public static extern void SetString(string key, string value);
    }

    public struct Vector2
    {
        public float x;
        public float y;
    }

    public struct Rect
    {
        public extern Rect(float x, float y, float width, float height);
    }

    public sealed class Event
    {
        public static Event current { get; set; }

        public Vector2 mousePosition { get; set; }
    }

    public sealed class GUIStyle
    {
        public extern GUIStyle(GUIStyle other);

        public bool richText { get; set; }
    }

    public sealed class GUISkin : Object
    {
        public GUIStyle label { get; set; }
    }

    public static class GUI
    {
        public static GUISkin skin { get; set; }

        public static extern void Box(Rect position, string text);
    }

    public static class GUILayout
    {
        public static extern void Label(string text, GUIStyle style);

        public static extern string TextField(string text, int maxLength);

        public static extern bool Button(string text);
    }
}

namespace UnityEditor
{
    public static class AssemblyReloadEvents
    {
        public delegate void AssemblyReloadCallback();

        public static extern event AssemblyReloadCallback beforeAssemblyReload;
    }
}
